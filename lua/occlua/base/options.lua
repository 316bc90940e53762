-- Checks the arguments of a public function, and raises what is wrong at the user's line.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local options = {}

---@alias occlua.Checks table<string, occlua.Check>

---@param place string
---@param checks occlua.Checks
---@param key any
local function refuse_key(place, checks, key)
  if type(key) ~= "string" then
    problem.raise("%s: expected only named options, as in { key = value }, but one has no name", place)
  end
  local known = lists.filter(maps.keys(checks), values.string)
  local suggest = require "occlua.base.suggest" -- not loaded at start-up
  problem.raise("%s: unknown key '%s'%s", place, key, suggest.hint(key, known))
end

---Checks a table of options.
---@param place string starts every message, as "occ.occupancy" does
---@param checks occlua.Checks
---@param settings any the user's table; nil is an empty one
---@param required any[]? keys
---@return table checked a new table, with each value in its normal form
function options.read(place, checks, settings, required)
  local checked = {}
  if type(settings) == "table" then
    for key, value in pairs(settings) do
      local check = checks[key]
      if not check then
        refuse_key(place, checks, key)
      end
      local normal, wrong = check(value)
      if wrong then
        problem.raise("%s: %s: %s", place, key, wrong)
      end
      checked[key] = normal
    end
  elseif settings ~= nil then
    problem.raise("%s: expected a table of options, got %s", place, values.show(settings))
  end
  if required then
    for i = 1, #required do
      if checked[required[i]] == nil then
        problem.raise("%s: %s is required", place, required[i])
      end
    end
  end
  return checked
end

---Checks one positional argument.
---@param place string
---@param check occlua.Check
---@param value any
---@return any normal
function options.value(place, check, value)
  local normal, wrong = check(value)
  if wrong then
    problem.raise("%s: %s", place, wrong)
  end
  return normal
end

---Checks the first argument of a method, which is wrong after `object.method(...)`.
---@param self any
---@param class table the metatable it must have
---@param method string as in "t:sort"
function options.self(self, class, method)
  if getmetatable(self) ~= class then
    problem.raise("call it with a colon, as in %s(...)", method)
  end
end

return options
