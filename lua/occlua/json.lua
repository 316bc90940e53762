-- JSON. Jansson reads it; writing is here because its writer turns 0.1 into 0.10000000000000001.
local csv = require "occlua.native.csv"
local native = require "occlua.native.json"
local problem = require "occlua.problem"
local tables = require "occlua.tables"

local json = {}

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\t"] = "\\t" }

---@param character string
---@return string
local function escape(character)
  return ESCAPES[character] or ("\\u%04x"):format(character:byte())
end

---@param value any
---@param keys string[]? the members of an object, in order; all of them, sorted, by default
---@return string
function json.encode(value, keys)
  local kind = type(value)
  if kind == "string" then
    return '"' .. (utf8.len(value) and value or csv.decode(value)):gsub('[%c"\\]', escape) .. '"'
  elseif kind == "number" then
    return math.abs(value) < math.huge and csv.format(value) or "null"
  elseif kind ~= "table" then
    return kind == "boolean" and tostring(value) or "null"
  elseif not keys and tables.is_list(value) then
    return "[" .. table.concat(tables.map(value, json.encode), ", ") .. "]"
  end
  local members = {}
  for _, key in ipairs(keys or tables.keys(value)) do
    members[#members + 1] = json.encode(tostring(key)) .. ": " .. json.encode(value[key])
  end
  return "{" .. table.concat(members, ", ") .. "}"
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
