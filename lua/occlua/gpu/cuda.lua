-- The CUDA runtime's failures as errors. Each has the runtime's own name, such as cudaErrorMemoryAllocation.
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
    problem.fail_as(name, "%s: %s (%s)", doing, words, name)
  end
  return result, ...
end

return cuda
