-- JSON. Jansson reads it; writing is our own because its writer turns 0.1 into 0.10000000000000001.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.json"
local problem = require "occlua.base.problem"

local json = {}

---Writes a value on one line. An empty table is a list.
---@param value any
---@param keys string[]? the members of an object, in order; all of them, sorted, by default
---@return string
function json.encode(value, keys)
  if type(value) ~= "table" then
    return native.cell(value)
  elseif not keys and lists.is_list(value) then
    return "[" .. table.concat(lists.map(value, json.encode), ", ") .. "]"
  end
  local members = {}
  for i, key in ipairs(keys or maps.keys(value)) do
    members[i] = native.cell(tostring(key)) .. ": " .. json.encode(value[key])
  end
  return "{" .. table.concat(members, ", ") .. "}"
end

---A quick writer of objects that all have these keys, and no nested values.
---@param keys string[]
---@return fun(row: table<string, any>): string
function json.row_writer(keys)
  if #keys == 0 then
    return function() return "{}" end
  end
  local starts = {}
  for i, key in ipairs(keys) do
    local before = i == 1 and "{" or ", "
    starts[i] = before .. native.cell(key) .. ": "
  end
  return function(row) return native.row(row, keys, starts) .. "}" end
end

---@param text string an object or a list
---@param path string for messages
---@return table value with null as nil
---@return string[] keys of all its objects, in the order of their first use
function json.decode(text, path)
  local value, keys_or_wrong, line, column = native.decode(text)
  if not value then
    problem.raise("%s:%d:%d: not valid JSON: %s", path, line, column, keys_or_wrong)
  end
  return value, keys_or_wrong
end

return json
