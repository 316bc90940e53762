-- What the rows of a tuning run say: what failed, and which parameters mattered.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local results = require "occlua.results"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local vocabulary = require "occlua.vocabulary"

local summary = {}

---@param t occlua.Table
---@param about occlua.Tuning
---@param winner table
---@return occlua.Table rows that were ranked with the winner, the best first
function summary.rivals(t, about, winner)
  local rows = t:where(maps.pick(winner, lists.concat(about.sizes, { "status", "card" })))
  return rows:where(results.score):sort(winner.objective and "objective" or "time_us")
end

---@class occlua.Effect
---@field parameter string
---@field importance number the share of the differences in rank that its value alone explains
---@field best any its value in the best row
---@field worst any the value whose best row is worst
---@field loss number? how many times the best score that row's is
---@field values { value: any, score: number }[] the best score with each

---@param rivals occlua.Table the best first
---@param names string[]
---@return occlua.Effect[] the most important first
function summary.effects(rivals, names)
  local count, scores = #rivals, rivals:column(rivals[1].objective and "objective" or "time_us")
  local effects = tables.map(names, function(name)
    local read, groups, order = rivals:reader(name), {}, {}
    for rank = 1, count do
      local value = read(rank)
      if value ~= nil and not groups[value] then
        groups[value] = { value = value, score = scores[rank], rows = 0, ranks = 0 }
        order[#order + 1] = groups[value]
      end
      local group = groups[value] or { rows = 0, ranks = 0 }
      group.rows, group.ranks = group.rows + 1, group.ranks + rank
    end
    local explained = 0
    for _, group in ipairs(order) do
      explained = explained + group.rows * (group.ranks / group.rows - (count + 1) / 2) ^ 2
    end
    return #order > 1
      and {
        parameter = name,
        importance = explained / (count * (count ^ 2 - 1) / 12),
        best = order[1].value,
        worst = order[#order].value,
        loss = scores[1] > 0 and order[#order].score / scores[1] or nil,
        values = order,
      }
  end)
  local places = lists.positions(names)
  return lists.least(effects, #effects, function(effect) return -effect.importance, places[effect.parameter] end)
end

---@param t occlua.Table
---@param names string[]
---@return { status: string, rows: integer, example: string, message: string }[] kinds of failure, the commonest first
function summary.failures(t, names)
  local kinds, list = {}, {}
  for row in t:where(function(row) return not results.is_sound(row) end):rows() do
    local message = row.message or ""
    message = row.status == "compile_error"
        and message:find "\n"
        and require("occlua.compile.explain").first_error(message)
      or message
    local kind = row.status .. message:gsub("[-+]?%d[%d.,e+-]*", "")
    if not kinds[kind] then
      kinds[kind] = {
        status = row.status,
        rows = 0,
        message = message,
        place = #list,
        example = vocabulary.describe(maps.pick(row, names)),
      }
      list[#list + 1] = kinds[kind]
    end
    kinds[kind].rows = kinds[kind].rows + 1
  end
  return lists.least(list, #list, function(kind) return -kind.rows, kind.place end)
end

---@param t occlua.Table
---@param about occlua.Tuning
---@return string as "332 rows: 330 ok, 2 wrong"
function summary.counts(t, about)
  local counts, reused = t:counts "status", t:counts "reused"[true]
  local parts = tables.map(
    maps.keys(counts),
    function(status) return text.grouped(counts[status]) .. " " .. status end
  )
  return ("%s row%s%s: %s%s."):format(
    text.grouped(#t),
    #t == 1 and "" or "s",
    about.seconds and (" in %.1f s"):format(about.seconds) or "",
    #parts > 0 and table.concat(parts, ", ") or "nothing was evaluated",
    reused and (" (%s from the store)"):format(text.grouped(reused)) or ""
  )
end

return summary
