-- What the counters and PC sampling share: opening CUPTI, and saying why a GPU can't be profiled. That is never a
-- kernel's fault, so it is returned in words, and the caller goes on without.
local cuda = require "occlua.gpu.cuda"
local gpu_native = require "occlua.native.gpu"
local launch = require "occlua.gpu.launch"
local native = require "occlua.native.profile"
local toolkit = require "occlua.compile.toolkit"

local profiling = {}

local REASON_BY_ERROR = {
  CUPTI_ERROR_INSUFFICIENT_PRIVILEGES = "the driver lets only administrators profile. One can put 'options nvidia "
    .. "NVreg_RestrictProfilingToAdminUsers=0' into a file in /etc/modprobe.d and reboot, or give a container the "
    .. "capability SYS_ADMIN",
  CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = "profiling is off for this virtual GPU. The host's "
    .. "administrator can set its plugin parameter enable_profiling=1",
  CUPTI_ERROR_HARDWARE_BUSY = "another profiler holds the card's counters. Where that is DCGM, an administrator can "
    .. "run 'dcgmi profile --pause'",
}

---@param error_name string CUPTI's
---@return string reason
function profiling.reason_for(error_name)
  if REASON_BY_ERROR[error_name] then
    return ("%s (%s)"):format(REASON_BY_ERROR[error_name], error_name)
  end
  return "CUPTI can't profile this card here: " .. error_name
end

---@return string? reason why CUPTI can't be opened
function profiling.open()
  local path = toolkit.cupti()
  if not path then
    return "CUPTI wasn't found; " .. toolkit.ADVICE
  end
  local _, wrong = native.open(path)
  return wrong and "CUPTI can't be opened: " .. wrong
end

---Runs launches, and waits for them.
---@param gpu occlua.Gpu
---@param launches any[]
---@param runs integer
function profiling.run(gpu, launches, runs)
  for _ = 1, runs do
    launch.enqueue({ gpu = gpu, launches = launches, untimed = {} }, "running the kernel")
  end
  cuda.check("running the kernel", gpu_native.synchronize(gpu.index))
end

return profiling
