-- Rows held in memory, a list for each column, as a source for a Table.
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local stored = {}

---@class occlua.Stored: occlua.Source
---@field lists table<string, any[]> with nil where a cell is empty
local Stored = {}
Stored.__index = Stored

---@param index integer
---@return table
function Stored:row(index)
  local row = {}
  for name, list in pairs(self.lists) do
    row[name] = list[index]
  end
  return row
end

---@param name string
---@return fun(index: integer): any
function Stored:reader(name)
  local list = self.lists[name] or {}
  return function(index) return list[index] end
end

---@param lists table<string, any[]>
---@param count integer
---@return occlua.Stored
function stored.of_columns(vectors, count)
  return setmetatable({ lists = vectors, count = count }, Stored)
end

local IS_CELL = { string = true, number = true, boolean = true }

---@param value any
---@return boolean
local function is_cell_list(value)
  return lists.is_list(value) and #tables.map(value, function(item) return math.type(item) end) == #value
end

---Takes rows as scripts have them: {16, 16} becomes "16x16", `limits.smem` becomes `limit_smem`,
---and any other nested `a.b` becomes `a_b`.
---@param rows table[]
---@return occlua.Stored
function stored.of_rows(rows)
  local vectors = {}
  local function put(index, name, value, nested)
    if type(name) ~= "string" then
      problem.raise("row %d: expected named cells, as in { block = 256 }", index)
    elseif type(value) == "table" and not nested and getmetatable(value) == nil and #value == 0 then
      for key, part in pairs(value) do
        put(index, ("%s_%s"):format(name == "limits" and "limit" or name, key), part, true)
      end
      return
    elseif type(value) == "table" and getmetatable(value) and type(value.name) == "string" then
      value = value.name -- a device or a kernel
    elseif not IS_CELL[type(value)] then
      value = is_cell_list(value) and values.label(value)
        or problem.raise("row %d, column %s: a cell can't hold %s", index, name, values.show(value))
    end
    vectors[name] = vectors[name] or {}
    vectors[name][index] = value
  end
  for index = 1, #rows do
    if type(rows[index]) ~= "table" then
      problem.raise("row %d: expected a table, got %s", index, values.show(rows[index]))
    end
    for name, value in pairs(rows[index]) do
      put(index, name, value, false)
    end
  end
  return stored.of_columns(vectors, #rows)
end

return stored
