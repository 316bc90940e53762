-- Values and functions as the Lua source of a drafted plan. Keys are sorted, so a draft is the same every time.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"

local syntax = {}

local LONGEST_LINE = 100

---@param key string
---@return boolean whether it can stand without brackets, as it is a name and no keyword
local function is_name(key) return key:find "^[%w_]+$" ~= nil and load("local " .. key) ~= nil end

---@param items string[]
---@return string constructor of a table
function syntax.braced(items) return "{ " .. table.concat(items, ", ") .. " }" end

---@param map table<string, any>
---@return string[] fields each as "key = value"
function syntax.fields(map)
  return lists.map(maps.keys(map), function(key)
    local form = is_name(key) and "%s = %s" or "[%q] = %s"
    return form:format(key, syntax.value(map[key]))
  end)
end

---@param value any plain data
---@return string expression
function syntax.value(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  elseif lists.is_list(value) then
    return syntax.braced(lists.map(value, syntax.value))
  end
  return syntax.braced(syntax.fields(value))
end

---A key of the plan whose value is a function of the parameters.
---@param key string
---@param fields string[] of the table that it returns
---@return string lines
function syntax.function_key(key, fields)
  local line = ("  %s = function(p) return %s end,\n"):format(key, syntax.braced(fields))
  if #line <= LONGEST_LINE then
    return line
  end
  return ("  %s = function(p)\n    return {\n      %s,\n    }\n  end,\n"):format(key, table.concat(fields, ",\n      "))
end

return syntax
