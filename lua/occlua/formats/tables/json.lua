-- A Table as JSON: a list of objects, with null for an empty cell. One result is one object.
local Table = require "occlua.table"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local stored = require "occlua.table.stored"

---@class occlua.JsonFormat: occlua.TableFormat
local format = { extension = "json" }

---@param text string
---@return boolean whether it starts as an object, or a list of them, does
function format.recognises(text)
  return text:find '^%s*{%s*"' ~= nil or text:find "^%s*%[%s*[{%]]" ~= nil
end

---The keys in the file's order, and after them the columns that nested objects were flattened into.
---@param keys string[] of all the file's objects, nested ones too
---@param cells table<string, any[]> by column
---@return string[]
local function columns_of(keys, cells)
  local flattened = maps.keys(maps.without(cells, keys))
  if #flattened == 0 then
    return lists.concat(keys) -- one that is null in every row is a column too
  end
  return lists.concat(lists.filter(keys, function(key) return cells[key] end), flattened)
end

---@param path string for messages
---@param text string
---@return occlua.Table
function format.read(path, text)
  local rows, keys = json.decode(text, path)
  if #keys > Table.COLUMN_LIMIT then
    problem.raise("%s: more than %d columns", path, Table.COLUMN_LIMIT)
  elseif text:find "^%s*{" then
    rows = { rows }
  elseif not lists.is_list(rows) then
    problem.raise("%s: expected a list of objects, but it holds a null", path)
  end
  local source = problem.within(path, stored.of_rows, rows)
  return Table.new(source, columns_of(keys, source.cells))
end

---@param t occlua.Table
---@param emit occlua.Emit
function format.write(t, emit)
  if #t == 0 then
    emit "[]\n"
    return
  end
  local encode = json.row_writer(t.columns)
  local before = "[\n  "
  for row in t:rows() do
    emit(before)
    emit(encode(row))
    before = ",\n  "
  end
  emit "\n]\n"
end

---@param result table whose nested parts stay nested
---@param keys string[]? its fields, in order
---@param emit occlua.Emit
function format.write_one(result, keys, emit) emit(json.encode(result, keys) .. "\n") end

return format
