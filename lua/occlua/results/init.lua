-- The rows of a tuning run as a Table. Its parameters are the columns before `status`.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local pack = require "occlua.base.pack"
local values = require "occlua.base.values"

local results = {}

results.COLUMNS = {
  "status",
  "time_us",
  "spread",
  "samples",
  "gflops",
  "gbps",
  "objective",
  "result",
  "finish_us",
  "registers",
  "spill_stores",
  "spill_loads",
  "stack",
  "static_smem",
  "max_threads",
  "blocks_per_sm",
  "occupancy",
  "limited_by",
  "winner",
  "tie",
  "reused",
  "evaluation",
  "elapsed_s",
  "card",
  "driver",
  "compiler",
  "message",
}
local SHOWN = {
  "status",
  "time_us",
  "gflops",
  "gbps",
  "objective",
  "result",
  "registers",
  "spill_stores",
  "blocks_per_sm",
  "occupancy",
  "message",
}
local IS_RESULT = lists.positions(results.COLUMNS)

---@param name string
---@return boolean
function results.is_column(name) return IS_RESULT[name] ~= nil end

---@param t occlua.Table
---@return string[]
function results.parameters(t)
  local before = lists.positions(t.columns).status
  before = before ~= 1 and before or #t.columns + 1
  return lists.filter(table.move(t.columns, 1, before - 1, 1, {}), function(name) return not IS_RESULT[name] end)
end

---@param rows table[] with nothing nested
---@param names string[] the parameters
---@return occlua.Table
function results.table(rows, names)
  local vectors = {}
  for index = 1, #rows do
    for name, cell in next, rows[index] do
      local list = vectors[name] or {}
      vectors[name], list[index] = list, cell
    end
  end
  local is_parameter = lists.positions(names)
  local others = lists.filter(
    maps.keys(vectors),
    function(name) return not IS_RESULT[name] and not is_parameter[name] end
  )
  local own = lists.filter(results.COLUMNS, function(name) return not is_parameter[name] end)
  local shown = lists.filter(
    SHOWN,
    function(name) return (vectors[name] or name == "status") and not is_parameter[name] end
  )
  return Table.new(
    require("occlua.table.stored").of_columns(vectors, #rows),
    lists.concat(names, own, others),
    { columns = lists.concat(names, shown) }
  )
end

---@param row table
---@return boolean whether nothing failed
function results.is_sound(row) return row.status == "ok" or row.status == "compiled" end

---@param row table
---@return number? score lower is better; nil if the row can't win
function results.score(row) return results.is_sound(row) and (row.objective or row.time_us) or nil end

---@param row table or its parameters
---@param sizes string[]
---@return string size the same for rows that solve the same problem
function results.size_of(row, sizes) return #sizes > 0 and pack.encode(maps.pick(row, sizes)) or "" end

---@type occlua.Check
local function winner(row)
  local function is_unset_or(check, cell) return cell == nil or check(cell) end
  if type(row) == "table" and is_unset_or(values.number, row.time_us) and is_unset_or(values.string, row.card) then
    return row
  end
  return values.expected("a row", row)
end

local ABOUT = {
  winners = values.list_of(winner),
  parameters = values.list_of(values.string),
  sizes = values.list_of(values.string),
  seconds = values.amount,
}

---Checks the second result of occ.tune or occ.load, which a script hands back.
---@param place string
---@param about any
---@return occlua.Tuning
function results.check_about(place, about)
  local read = maps.pick(options.value(place, values.table, about), maps.keys(ABOUT))
  return maps.merge({ sizes = {} }, about, options.read(place, ABOUT, read, { "winners", "parameters" }))
end

return results
