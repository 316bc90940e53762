-- The CUDA runtime's failures as errors.
local problem = require "occlua.problem"
local tables = require "occlua.tables"

local cuda = {}

-- After these every call fails, until the context is made anew.
local STICKY = tables.positions {
  "cudaErrorIllegalAddress", "cudaErrorLaunchFailure", "cudaErrorAssert", "cudaErrorMisalignedAddress",
  "cudaErrorIllegalInstruction", "cudaErrorHardwareStackError", "cudaErrorInvalidAddressSpace", "cudaErrorInvalidPc",
  "cudaErrorLaunchTimeout",
}

---The name of the latest failure, for callers that catch it.
---@type string?
cuda.latest = nil

---@param name string?
---@return boolean
function cuda.is_fault(name)
  return STICKY[name] ~= nil
end

---Passes on the results of a native call, or raises its failure.
---@param doing string
---@param result any
---@param ... any
---@return any ...
function cuda.check(doing, result, ...)
  if result == nil then
    local words, name = ...
    cuda.latest = name
    problem.fail("%s: %s (%s)", doing, words, name)
  end
  return result, ...
end

return cuda
