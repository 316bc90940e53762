-- A configuration's parameters, as the plan's own functions see them.
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local suggest = require "occlua.base.suggest"

local parameters = {}

---One configuration: the value of each parameter, by name. The code calls it `p`, as plans do.
---@alias occlua.Parameters table<string, any>

-- A parameter that isn't there is nil, as `p.N or 4` needs; but so is a mistyped one, which gets a warning.
local WATCHED = {
  __index = function(p, name)
    local meant = suggest.slip(name, maps.keys(p))
    if meant then
      problem.warn("the plan reads p.%s, which is no parameter; did you mean %s?", name, meant)
    end
  end,
}

---The value of a plan's key for one configuration. A function gets a copy of the parameters, which it may change.
---@param value any
---@param p occlua.Parameters
---@return any value its result, if it is a function
function parameters.evaluate(value, p)
  if type(value) ~= "function" then
    return value
  end
  local copy = setmetatable(maps.copy(p), WATCHED)
  local result = value(copy)
  setmetatable(copy, nil) -- the function may have returned it
  return result
end

return parameters
