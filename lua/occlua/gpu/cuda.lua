-- The CUDA runtime's failures as errors.
local problem = require "occlua.base.problem"

local cuda = {}

---Passes on the results of a native call, or raises its failure.
---@param doing string
---@param result any
---@param ... any
---@return any ...
function cuda.check(doing, result, ...)
  if result == nil then
    local words, name = ...
    problem.fail("%s: %s (%s)", doing, words, name)
  end
  return result, ...
end

return cuda
