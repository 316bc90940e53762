-- JSON. Jansson reads it; writing is our own because its writer turns 0.1 into 0.10000000000000001.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.json"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

local json = {}

---@param value any
---@param keys string[]? the members of an object, in order; all of them, sorted, by default
---@return string
function json.encode(value, keys)
  if type(value) ~= "table" then
    return native.cell(value)
  elseif not keys and lists.is_list(value) then
    return "[" .. table.concat(tables.map(value, json.encode), ", ") .. "]"
  end
  local members = {}
  for _, key in ipairs(keys or maps.keys(value)) do
    members[#members + 1] = json.encode(tostring(key)) .. ": " .. json.encode(value[key])
  end
  return "{" .. table.concat(members, ", ") .. "}"
end

---A quick writer of objects that all have these keys, and no nested values.
---@param keys string[]
---@return fun(row: table): string
function json.row_writer(keys)
  local starts = {}
  for i, key in ipairs(keys) do
    starts[i] = (i == 1 and "{" or ", ") .. native.cell(key) .. ": "
  end
  return function(row) return #keys == 0 and "{}" or native.row(row, keys, starts) .. "}" end
end

---@param text string
---@param path string for messages
---@return table value with null as nil
---@return string[] keys of all its objects, in the order of their first use
function json.decode(text, path)
  local value, keys, line, column = native.decode(text)
  if not value then
    problem.raise("%s:%d:%d: not valid JSON: %s", path, line, column, keys)
  end
  return value, keys
end

return json
