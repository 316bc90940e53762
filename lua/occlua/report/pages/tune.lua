-- The report of a tuning run, from its rows alone.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local page = require "occlua.report.page"
local problem = require "occlua.base.problem"
local provenance = require "occlua.report.provenance"
local results = require "occlua.results"
local scale = require "occlua.report.scale"
local summary = require "occlua.results.summary"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local tuning = require "occlua.report.tuning"
local values = require "occlua.base.values"

local tune = {}

local MOST_DETAILED, MOST_EFFECTS, MOST_BARS = 8, 16, 32

---@param winner table
---@return string column by which it won
local function measure_of(winner) return winner.objective and "objective" or "time_us" end

---@param t occlua.Table
---@param column string
---@return "y"? log where the values span so much that the best would otherwise merge
local function log_for(t, column)
  local least, most = t:extent(column)
  return least and least > 0 and most > 8 * least and "y" or nil
end

---@param winner table
---@param rivals occlua.Table
---@return table[] figures
local function figures_of(winner, rivals)
  local median = not winner.objective and #rivals > 2 and winner.time_us > 0 and rivals[(#rivals + 1) // 2].time_us
  local function figure(name, column)
    local value = values.number(winner[column])
    return value and { name, scale.label(column, tonumber(("%.4g"):format(value))) } or false
  end
  return tables.compact {
    figure("Objective", "objective"),
    winner.time_us and { "Time", text.duration(winner.time_us), tone = "good" } or false,
    median and { "Against the median", ("%.2f×"):format(median / winner.time_us) } or false,
    figure("GFLOP/s", "gflops"),
    figure("GB/s", "gbps"),
    figure("Occupancy", "occupancy"),
    figure("Registers", "registers"),
  }
end

---Clocks and counts start again in each run, so those of a resumed or merged search give way to the rows' order.
---@param tried occlua.Table
---@return string? column that orders the rows
local function clock_of(tried)
  if #tried:distinct "evaluation" ~= #tried then
    return nil
  end
  local _, longest = tried:extent "elapsed_s"
  local replayed = tried[1].card == "replay"
  return longest and not replayed and not tried:counts "reused"[true] and "elapsed_s" or "evaluation"
end

---@param report occlua.Page
---@param tried occlua.Table every row of one card and size
---@param measure string
local function add_progress(report, tried, measure)
  local clock, rows, best = clock_of(tried), {}, nil
  local x = clock == "elapsed_s" and "seconds of search" or "configurations tried"
  local ordered = clock and tried:sort(clock) or tried
  for index = 1, #ordered do
    local row = ordered[index]
    local score, at = results.score(row), clock == "elapsed_s" and row.elapsed_s or index
    local improves = score and (not best or score < best)
    best = improves and score or best
    if improves or best and index == #ordered then
      rows[#rows + 1] = { [x] = at, [measure] = best }
    end
  end
  local steps = Table.of_rows(rows)
  report:plot(steps, { x = x, y = measure, kind = "steps", log = log_for(steps, measure), title = "Best so far" })
end

---How far the winner stands out, for rows that don't record their occupancy.
---@param report occlua.Page
---@param rivals occlua.Table
---@param measure string
local function add_ranking(report, rivals, measure)
  local rows = {}
  for rank, score in ipairs(rivals:column(measure)) do
    rows[rank] = { rank = rank, [measure] = score }
  end
  local log = log_for(rivals, measure)
  report:plot(Table.of_rows(rows), { x = "rank", y = measure, log = log, title = "All of them, the best first" })
end

---@param report occlua.Page
---@param effects occlua.Effect[]
---@param measure string
local function add_effects(report, effects, measure)
  report:table(tuning.effects(effects), { title = "What mattered", search = false })
  report:text(
    "Importance is the share of the differences in rank that a parameter explains alone. "
      .. "The last column is how much the best row with its worst value loses to the winner. "
      .. "Each chart shows the best that was found with each of its values.",
    "quiet"
  )
  for i = 1, math.min(#effects, MOST_EFFECTS) do
    local name = effects[i].parameter
    local numeric = math.type(effects[i].best) ~= nil
    local kept = lists.least(effects[i].values, numeric and math.maxinteger or MOST_BARS, function(group)
      return group.score, 0
    end)
    local rows = tables.map(kept, function(group) return { [name] = group.value, [measure] = group.score } end)
    local kind, title = #rows > MOST_BARS and "line" or "bars", ("Best for each %s"):format(name)
    report:plot(Table.of_rows(rows), { x = name, y = measure, kind = kind, title = title, width = 360, height = 200 })
  end
end

---@param report occlua.Page
---@param t occlua.Table
---@param about occlua.Tuning
---@param winner table
local function add_winner(report, t, about, winner)
  local rivals, measure = summary.rivals(t, about, winner), measure_of(winner)
  report:heading(tuning.title(about, winner)):figures(figures_of(winner, rivals))
  report:text(tuning.verdict(about, winner, rivals))
  add_progress(report, t:where(maps.pick(winner, lists.concat(about.sizes, { "card" }))), measure)
  if rivals:extent "occupancy" then
    report:plot(rivals, {
      x = "occupancy",
      y = measure,
      kind = "scatter",
      log = (winner.occupancy or 1) > 0 and log_for(rivals, measure) or nil,
      mark = winner.occupancy and { winner.occupancy, winner[measure] },
      title = (winner.objective and "Objective" or "Time") .. " against occupancy",
    })
  else
    add_ranking(report, rivals, measure)
  end
  local effects = summary.effects(rivals, about.parameters)
  if #effects > 0 then
    add_effects(report, effects, measure)
  end
end

---@param report occlua.Page
---@param t occlua.Table
local function add_no_winner(report, t)
  local compiled = t:where { status = "compiled" }
  report:heading "No winner"
  if #compiled == 0 then
    report:text(#t == 0 and "There are no rows." or "No configuration ran and passed its check.", "bad")
    return
  end
  report:text "Nothing was timed: the rows were compiled and predicted. Occupancy isn't speed."
  if compiled:extent "registers" and compiled:extent "occupancy" then
    report:plot(compiled, { x = "registers", y = "occupancy", kind = "scatter" })
  end
end

---@param t occlua.Table
---@param about occlua.Tuning
---@return occlua.Page
function tune.new(t, about)
  if not Table.is_table(t) or type(about) ~= "table" or not about.winners then
    problem.raise "occ.report.tune: expected the two results of occ.tune, or of occ.load on a store"
  end
  about = results.check_about("occ.report.tune", about)
  for _, winner in ipairs(about.winners) do
    if not values.number(results.score(winner)) or #summary.rivals(t, about, winner) == 0 then
      problem.raise "occ.report.tune: a winner is no row of the Table"
    end
  end
  local report = page.new {
    title = about.kernel and "Tuning " .. tostring(about.kernel) or "Tuning report",
    subtitle = #t > 0 and summary.counts(t, about) or nil,
  }
  if #about.winners == 0 then
    add_no_winner(report, t)
  elseif #about.winners > 1 then
    local columns = lists.concat({ "card" }, about.parameters, { measure_of(about.winners[1]), "occupancy" })
    report:heading("Winners"):table(Table.of_rows(about.winners, columns))
  end
  for i = 1, math.min(#about.winners, MOST_DETAILED) do
    add_winner(report, t, about, about.winners[i])
  end
  if #about.winners > MOST_DETAILED then
    report:text(("Only the first %d of %d winners have charts."):format(MOST_DETAILED, #about.winners), "quiet")
  end
  local failures = summary.failures(t, about.parameters)
  if #failures > 0 then
    report:heading("What failed"):table(Table.of_rows(failures, { "status", "rows", "example", "message" }))
  end
  local ranked = about.winners[1] and t:sort(measure_of(about.winners[1])) or t:sort("occupancy", "desc")
  report:heading("Every configuration"):table(ranked, { search = true })
  return report:provenance(maps.merge(provenance.of_rows { t }, { command = about.command }))
end

return tune
