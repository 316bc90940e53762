-- occlua --worker ROLE: this program as a worker of a tuning run.
local serve = require "occlua.process.serve"

---@param role string
return function(role)
  local calls
  if role == "compile" then
    calls = require "occlua.compile.worker"
  elseif role == "gpu" then
    calls = require "occlua.tune.executor"
  end
  serve(calls)
end
