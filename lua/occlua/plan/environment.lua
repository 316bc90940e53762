-- All that a plan's own functions can read: what they close over and the globals that they name, however deep. A stored
-- verdict of a check stands only while this is the same.
local bytecode = require "occlua.plan.bytecode"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local recipes = require "occlua.data.recipes"

local environment = {}

local LIBRARIES = { [math] = "math", [string] = "string", [table] = "table", [utf8] = "utf8" }

---@param value any
---@return boolean
local function is_in_c(value) return type(value) == "function" and debug.getinfo(value, "S").what == "C" end

---Lua's own functions whose results depend on their arguments alone, with their names.
---@type table<any, string>
local PURE = {}
for name in ("assert error getmetatable ipairs next pairs pcall print rawequal rawget rawlen rawset select "
  .. "setmetatable tonumber tostring type xpcall"):gmatch "%S+" do
  PURE[_G[name]] = name
end
for library, library_name in pairs(LIBRARIES) do
  for name, value in pairs(library) do
    if is_in_c(value) and name ~= "random" then
      PURE[value] = library_name .. "." .. name
    end
  end
end

---@class occlua.EnvironmentWalk
---@field numbers table<any, integer> of the tables and functions that were met, in order
---@field count integer
---@field is_open boolean? something was met whose value can't be known, such as a file or a C function

---@type fun(walk: occlua.EnvironmentWalk, value: any): any
local describe

---@param walk occlua.EnvironmentWalk
---@param value table
---@return table
local function describe_table(walk, value)
  local parts, contents = {}, {}
  for key, item in next, value do
    if type(key) ~= "string" and type(key) ~= "number" and type(key) ~= "boolean" then
      walk.is_open = true -- such keys have no order
      return parts
    end
    if not (LIBRARIES[value] and is_in_c(item)) then -- of a library, only what the user may have added
      contents[key] = item
    end
  end
  for _, key in ipairs(maps.keys(contents)) do
    parts[key] = describe(walk, contents[key])
  end
  return { parts, describe(walk, getmetatable(value) or false) }
end

---A global is read by a name that is among the function's constants, so all of those are looked up.
---@param walk occlua.EnvironmentWalk
---@param globals table
---@param names string[]
---@return table
local function describe_globals(walk, globals, names)
  if getmetatable(globals) or lists.contains(names, "random") then
    walk.is_open = true
  end
  return describe_table(walk, maps.pick(globals, names))
end

---@param walk occlua.EnvironmentWalk
---@param f function
---@return table
local function describe_function(walk, f)
  if not bytecode.is_users(f) then
    walk.is_open = true
    return {}
  end
  local code, constants = bytecode.read(f)
  local parts = { code = code }
  for i = 1, debug.getinfo(f, "u").nups do
    local name, upvalue = debug.getupvalue(f, i)
    if name == "_ENV" then
      parts[i] = describe_globals(walk, upvalue, constants)
    else
      parts[i] = describe(walk, upvalue)
    end
  end
  return parts
end

function describe(walk, value)
  local kind = type(value)
  if kind == "userdata" or kind == "thread" then
    walk.is_open = true
    return false
  elseif kind ~= "table" and kind ~= "function" then
    return value
  elseif walk.is_open then -- there is no more to learn
    return false
  elseif PURE[value] or walk.numbers[value] then
    return { known_as = PURE[value] or walk.numbers[value] }
  elseif recipes.is_recipe(value) then
    return { recipe = maps.copy(recipes.without_data(value)) }
  end
  walk.count = walk.count + 1
  walk.numbers[value] = walk.count
  if kind == "table" then
    return describe_table(walk, value)
  end
  return describe_function(walk, value)
end

---Take it before any of them is called, as they may change what they close over.
---@param functions any[] functions, or values in their place
---@return string? key nil if they may read what can't be seen from here: files, variables of the process, or occlua
function environment.key(functions)
  local walk = { numbers = {}, count = 0 }
  local description = describe(walk, functions)
  if not walk.is_open then
    return pack.key(description)
  end
end

return environment
