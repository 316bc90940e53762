-- The end of a tuning run, as text.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local summary = require "occlua.results.summary"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local vocabulary = require "occlua.vocabulary"

local tuning = {}

local MOST_FAILURES = 8

---@param about occlua.Tuning
---@param winner table
---@return string
function tuning.title(about, winner)
  local size = vocabulary.describe(maps.pick(winner, about.sizes))
  return ("Best%s%s"):format(
    size ~= "" and " for " .. size or "",
    winner.card and winner.card ~= "replay" and " on " .. winner.card or ""
  )
end

---@param about occlua.Tuning
---@param winner table
---@param rivals occlua.Table
---@param reference_us number?
---@return string
function tuning.verdict(about, winner, rivals, reference_us)
  local ties = #rivals:where { tie = true }
  return ("%s: %s%s.%s"):format(
    vocabulary.describe(maps.pick(winner, about.parameters)),
    winner.objective and ("objective %.6g"):format(winner.objective) or text.duration(winner.time_us),
    reference_us
        and winner.time_us
        and (", %.2f times as fast as the reference (%s)"):format(
          reference_us / winner.time_us,
          text.duration(reference_us)
        )
      or "",
    ties > 0 and (" It ties with %d more, within the noise."):format(ties) or ""
  )
end

---@param effects occlua.Effect[]
---@return occlua.Table
function tuning.effects(effects)
  return Table.of_rows(
    tables.map(
      effects,
      function(effect)
        return {
          parameter = effect.parameter,
          importance = text.percent(effect.importance),
          best = effect.best,
          worst = effect.worst,
          ["its best row"] = effect.loss and ("%+.1f%%"):format(100 * (effect.loss - 1)),
        }
      end
    ),
    { "parameter", "importance", "best", "worst", "its best row" }
  )
end

---@param t occlua.Table
---@param about occlua.Tuning
---@param top integer rows to show
---@param reference_of fun(winner: table, rivals: occlua.Table): number? its time
---@return string
function tuning.describe(t, about, top, reference_of)
  local parts = { summary.counts(t, about) .. "\n" }
  local shown = lists.filter(t.look.columns or t.columns, function(name) return name ~= "message" end)
  for _, winner in ipairs(about.winners) do
    local rivals = summary.rivals(t, about, winner)
    local columns = lists.concat(
      lists.filter(shown, function(name) return name ~= "status" end),
      { rivals:counts "tie"[true] and "tie" }
    )
    local effects = summary.effects(rivals, about.parameters)
    parts[#parts + 1] = ("%s\n%s\n%s\n"):format(
      tuning.title(about, winner),
      rivals:head(top):select(columns):format(),
      tuning.verdict(about, winner, rivals, reference_of(winner, rivals))
    )
    parts[#parts + 1] = #effects > 0 and "What mattered\n" .. tuning.effects(effects):format() or nil
  end
  local compiled = #about.winners == 0 and t:where { status = "compiled" }
  if compiled and #compiled > 0 then
    shown = lists.concat(#compiled:distinct "card" > 1 and { "card" } or nil, shown)
    parts[#parts + 1] = "Nothing was timed. Occupancy isn't speed, but these hold the most warps:\n"
      .. compiled:sort "spill_stores":sort("occupancy", "desc"):head(top):select(shown):format()
  end
  local lines = {}
  for i, kind in ipairs(summary.failures(t, about.parameters)) do
    lines[math.min(i, MOST_FAILURES + 1)] = i > MOST_FAILURES and "  and more kinds, which --format csv lists\n"
      or ("  %d %s, such as %s%s\n"):format(
        kind.rows,
        kind.status,
        kind.example,
        kind.message ~= "" and ": " .. text.clip(kind.message, 200) or ""
      )
  end
  parts[#parts + 1] = #lines > 0 and "What failed\n" .. table.concat(lines) or nil
  return table.concat(parts, "\n")
end

return tuning
