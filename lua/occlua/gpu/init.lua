-- The local GPUs.
local cuda = require "occlua.gpu.cuda"
local live = require "occlua.devices.live"
local maps = require "occlua.base.maps"
local native = require "occlua.native.gpu"
local object = require "occlua.devices.object"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local gpus = {}

---It also has the fields of its device, such as `name`, `cc` and `sm_count`.
---@class occlua.Gpu: occlua.Device
---@field index integer
---@field device occlua.Device
---@field properties table<string, any> as the CUDA runtime reports them
local methods = {}
local Gpu = { __name = "GPU" }

---@type table<integer, occlua.Gpu>
local opened = {}
local selected = 0

function Gpu:__index(key) return methods[key] or self.device[key] end

function Gpu:__tostring() return ("gpu:%d (%s)"):format(self.index, self.name) end

---@param version integer as 13000
---@return string
local function spell_version(version) return ("%d.%d"):format(version // 1000, version % 1000 // 10) end

---@return string? driver the newest CUDA that the driver supports; nil without a driver
---@return string? runtime the CUDA that occlua was built with; nil for the calculator alone
function gpus.versions()
  local driver, runtime = native.versions()
  return driver > 0 and spell_version(driver) or nil, runtime > 0 and spell_version(runtime) or nil
end

---@return string? driver as "580.65.06 (CUDA 13.0)"
function gpus.driver()
  local file <close> = io.open "/proc/driver/nvidia/version"
  local release, cuda_version = file and (file:read "l" or ""):match "%s(%d%d%d%.[%d.]+)", gpus.versions()
  return cuda_version and (release and ("%s (CUDA %s)"):format(release, cuda_version) or "CUDA " .. cuda_version)
end

---@return integer count
---@return string? why there is none
---@return boolean? is_outdated whether the driver is too old
function gpus.count()
  local count, words, name = native.count()
  if count and count > 0 then
    return count
  end
  -- The runtime words a missing driver as it does an old one.
  local driver, runtime = gpus.versions()
  if not runtime then
    return 0, "this occlua was built without CUDA ('make demo' fetches it, and builds again)"
  elseif not driver then
    return 0, "no NVIDIA driver is installed (https://www.nvidia.com/drivers)"
  elseif name == "cudaErrorInsufficientDriver" then
    local too_old = "the NVIDIA driver is too old: it supports CUDA %s, and occlua was built with %s; update the "
      .. "driver, or build with an older toolkit"
    return 0, too_old:format(driver, runtime), true
  end
  local visible = os.getenv "CUDA_VISIBLE_DEVICES"
  return 0,
    (words or "the driver finds none") .. (visible and (" (CUDA_VISIBLE_DEVICES is '%s')"):format(visible) or "")
end

---A local GPU.
---@param index integer|string|occlua.Gpu|nil counted from 0, or as "gpu:0"; the selected one by default
---@return occlua.Gpu
function gpus.open(index)
  if gpus.is_gpu(index) then
    return index --[[@as occlua.Gpu]]
  end
  local number = type(index) == "string" and tonumber(index:match "^gpu:(%d+)$" or "") or index
  number = options.value("occ.gpu", values.count, number == nil and selected or number)
  if not opened[number] then
    local count, why = gpus.count()
    if number >= count then
      problem.fail(
        "there is no GPU%s",
        why and ": " .. why or (" %d; this machine has %d, counted from 0"):format(number, count)
      )
    end
    local properties = cuda.check("reading the GPU's properties", native.describe(number))
    local gpu = { index = number, properties = properties }
    gpu.device = object.new(live.device(properties), function() return require("occlua.gpu.groups").find(gpu) end)
    opened[number] = setmetatable(gpu, Gpu)
  end
  return opened[number]
end

---The local GPUs.
---@return occlua.Gpu[] empty without a driver
function gpus.list()
  local list = {}
  for i = 1, gpus.count() do
    list[i] = gpus.open(i - 1)
  end
  return list
end

---@param value any
---@return boolean
function gpus.is_gpu(value) return getmetatable(value) == Gpu end

---The local GPU that a device is, if it is one.
---@param device occlua.Device
---@return occlua.Gpu?
function gpus.behind(device)
  return tables.map(maps.keys(opened), function(index) return opened[index].device == device and opened[index] end)[1]
end

local ALIKE = {
  "cc",
  "max_threads_per_sm",
  "max_blocks_per_sm",
  "registers_per_sm",
  "smem_per_sm",
  "sm_count",
  "register_unit",
  "max_registers_per_thread",
  "sub_partitions",
}

---The local GPU that is a device, or has all its limits.
---@param reference occlua.DeviceRef? any by default
---@return occlua.Gpu?
function gpus.like(reference)
  if reference == nil then
    return gpus.count() > 0 and gpus.open() or nil
  end
  local device = require("occlua.devices").resolve(reference)
  return gpus.behind(device)
    or tables.map(gpus.list(), function(gpu)
      return #tables.map(ALIKE, function(key) return device[key] and device[key] ~= gpu[key] end) == 0 and gpu
    end)[1]
end

---@return occlua.Device
function gpus.default_device()
  local count, why = gpus.count()
  if count == 0 then
    problem.raise('name a device, as in --device 8.6 or device = "h100"; there is no local GPU to ask, as %s', why)
  end
  return gpus.open().device
end

---Makes it the GPU of launches and predictions that name none.
---@return occlua.Gpu self
function methods:select()
  options.self(self, Gpu, "gpu:select")
  selected = self.index
  return self
end

function methods:synchronize()
  options.self(self, Gpu, "gpu:synchronize")
  cuda.check("waiting for the GPU", native.synchronize(self.index))
end

---Ends this process's CUDA context on it. Its buffers are lost, and kernels are loaded again when next used.
function methods:reset()
  options.self(self, Gpu, "gpu:reset")
  cuda.check("resetting the GPU", native.reset(self.index))
end

---@return integer free bytes
---@return integer total
function methods:free_memory()
  options.self(self, Gpu, "gpu:free_memory")
  local free, total = cuda.check("asking for the GPU's memory", native.memory(self.index))
  return free, total
end

---@param recipe occlua.Recipe
---@return occlua.Buffer
function methods:buffer(recipe)
  options.self(self, Gpu, "gpu:buffer")
  return (require("occlua.gpu.buffer").of_recipe(self, recipe))
end

return gpus
