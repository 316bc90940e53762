-- t:pivot: one column's values down the side, another's across the top.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local stored = require "occlua.table.stored"
local values = require "occlua.base.values"

local REDUCERS = { min = math.min, max = math.max, sum = function(a, b) return a + b end }
local MOST_COLUMNS = 16383
local CHECKS = {
  rows = values.string,
  columns = values.string,
  value = values.string,
  reduce = values.one_of(maps.keys(REDUCERS)),
}

---@param t occlua.Table
---@param given table
---@return occlua.Table
return function(t, given)
  local o = options.read("t:pivot", CHECKS, given, { "rows", "columns", "value" })
  local side, top, value = t:reader(o.rows, "t:pivot"), t:reader(o.columns, "t:pivot"), t:reader(o.value, "t:pivot")
  t:check_size "t:pivot"
  local sides, tops = t:distinct(o.rows), t:distinct(o.columns)
  if #tops > MOST_COLUMNS then
    problem.raise("t:pivot: %d values of %s are past the limit of %d columns", #tops, o.columns, MOST_COLUMNS)
  end
  local names, vectors, under, lines = { o.rows }, { [o.rows] = sides }, {}, lists.positions(sides)
  for i, heading in ipairs(tops) do
    local name = tostring(heading)
    name = vectors[name] and ("%s_%d"):format(name, i) or name
    names[i + 1], under[heading] = name, {}
    vectors[name] = under[heading]
  end
  for index = 1, #t do
    local line, list, cell = lines[side(index)], under[top(index)], value(index)
    if line and list and cell ~= nil then
      local earlier = list[line]
      if earlier ~= nil and o.reduce and math.type(cell) and math.type(earlier) then
        cell = REDUCERS[o.reduce](earlier, cell)
      elseif earlier ~= nil and earlier ~= cell then
        problem.raise('t:pivot: rows with %s = %s and %s = %s differ in %s; narrow them with where, or, for numbers, '
          .. 'give reduce = "min", "max" or "sum"', o.rows, side(index), o.columns, top(index), o.value)
      end
      list[line] = cell
    end
  end
  return Table.new(stored.of_columns(vectors, #sides), names)
end
