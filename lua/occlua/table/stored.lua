-- Rows held in memory, a list for each column, as a source for a Table. No cell is a table.
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local stored = {}

---@class occlua.Stored: occlua.Source
---@field cells table<string, occlua.Cell[]> by column, with nil where a cell is empty
local Stored = {}
Stored.__index = Stored

---@param index integer
---@return occlua.TableRow
function Stored:row(index)
  local row = {}
  for name, column in pairs(self.cells) do
    row[name] = column[index]
  end
  return row
end

---@param name string
---@return occlua.CellReader
function Stored:reader(name)
  local column = self.cells[name] or {}
  return function(index) return column[index] end
end

---@param cells table<string, any[]> by column
---@param count integer of rows
---@return occlua.Stored
function stored.of_columns(cells, count)
  return setmetatable({ cells = cells, count = count }, Stored)
end

local IS_CELL = { string = true, number = true, boolean = true }

---@param value any
---@return boolean whether it is a plain table of named parts, as `limits` is
local function has_parts(value)
  return type(value) == "table" and getmetatable(value) == nil and #value == 0
end

---@param value any that is no cell as it is
---@return string? label the name of a device or a kernel, or a list of numbers as "16x16"
local function label_of(value)
  if type(value) == "table" and getmetatable(value) and type(value.name) == "string" then
    return value.name
  elseif lists.is_list(value) and lists.all(value, math.type) then
    return values.label(value)
  end
  return nil
end

---@param cells table<string, occlua.Cell[]>
---@param index integer
---@param name string
---@param value any
local function put_cell(cells, index, name, value)
  local cell = value
  if not IS_CELL[type(value)] then
    cell = label_of(value)
    if not cell then
      problem.raise("row %d, column %s: a cell can't hold %s", index, name, values.show(value))
    end
  end
  if not cells[name] then
    cells[name] = {}
  end
  cells[name][index] = cell
end

---@param cells table<string, occlua.Cell[]>
---@param index integer
---@param row any
local function put_row(cells, index, row)
  if type(row) ~= "table" then
    problem.raise("row %d: expected a table, got %s", index, values.show(row))
  end
  for name, value in pairs(row) do
    if type(name) ~= "string" then
      problem.raise("row %d: expected named cells, as in { block = 256 }", index)
    elseif has_parts(value) then
      local prefix = name == "limits" and "limit" or name
      for key, part in pairs(value) do
        put_cell(cells, index, ("%s_%s"):format(prefix, key), part)
      end
    else
      put_cell(cells, index, name, value)
    end
  end
end

---Takes rows as scripts have them: {16, 16} becomes "16x16", `limits.smem` becomes `limit_smem`,
---and any other nested `a.b` becomes `a_b`.
---@param rows table<string, any>[]
---@return occlua.Stored
function stored.of_rows(rows)
  local cells = {}
  for index = 1, #rows do
    put_row(cells, index, rows[index])
  end
  return stored.of_columns(cells, #rows)
end

return stored
