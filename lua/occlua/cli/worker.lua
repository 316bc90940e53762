-- occlua --worker ROLE: this program as a worker of a tuning run.
local serve = require "occlua.process.serve"
local system = require "occlua.native.system"

---@param role string
return function(role)
  local calls
  if role == "compile" then
    system.yield_cores() -- the GPU's worker and the tuner mustn't wait behind the compilers
    calls = require "occlua.compile.worker"
  elseif role == "gpu" then
    calls = require "occlua.tune.executor"
  end
  serve(calls)
end
