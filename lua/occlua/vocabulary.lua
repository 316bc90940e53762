-- The words that describe a launch, wherever it is: in Lua, on the command line and in files.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local values = require "occlua.base.values"

local vocabulary = {}

---@class occlua.Resources
---@field device occlua.DeviceRef? the local GPU by default
---@field static_smem integer|string|nil bytes per block, without the driver's reserved part; "48K" is 49152
---@field barriers integer? named barriers per block; 1 by default
---@field carveout integer? the preferred share of shared memory, in percent
---@field kernel table? a compiled kernel or a row of `inspect`, which supplies its resources

---@class occlua.Launch: occlua.Resources
---@field block occlua.Shape?
---@field grid occlua.Shape?
---@field cluster occlua.Shape?
---@field registers integer? per thread; 0 sets no limit
---@field dynamic_smem integer|string|nil bytes per block

vocabulary.names = {
  "device", "block", "grid", "cluster", "registers", "static_smem", "dynamic_smem", "barriers", "carveout", "kernel",
}

---The keys that a launch on a GPU takes.
vocabulary.geometry = { "block", "grid", "cluster", "dynamic_smem", "carveout" }

local percent = values.integer(0, 100)

---@type occlua.Check
local function carveout(value)
  if value == -1 then -- CUDA's own spelling of the default
    return -1
  end
  return percent(value)
end

local SUPPLIED = {
  registers = values.count,
  static_smem = values.count,
  barriers = values.count,
  max_threads = values.count,
  required_cluster = values.shape,
}

---@type occlua.Check
local function kernel(value)
  if type(value) ~= "table" or value.registers == nil then
    return values.expected("a compiled kernel, or a row of inspect with its registers", value)
  end
  local supplied = { name = type(value.name) == "string" and value.name or nil }
  for key, check in pairs(SUPPLIED) do
    if value[key] ~= nil then
      local normal, wrong = check(value[key])
      if wrong then
        return nil, ("its %s: %s"):format(key, wrong)
      end
      supplied[key] = normal
    end
  end
  return supplied
end

---@type occlua.Checks
vocabulary.checks = {
  device = values.any,
  block = values.shape,
  grid = values.shape,
  cluster = values.shape,
  registers = values.count,
  static_smem = values.size,
  dynamic_smem = values.size,
  barriers = values.count,
  carveout = carveout,
  kernel = kernel,
}

---@param keys string[] those that a function takes from the vocabulary
---@param own occlua.Checks?
---@return occlua.Checks
function vocabulary.only(keys, own)
  return maps.merge(maps.pick(vocabulary.checks, keys), own)
end

---Fills in what the launch's kernel supplies. What the launch states itself wins.
---@param launch table checked
---@return table launch
function vocabulary.with_kernel(launch)
  local from = launch.kernel
  if from then
    launch.registers = launch.registers or from.registers
    launch.static_smem = launch.static_smem or from.static_smem
    launch.barriers = launch.barriers or from.barriers
    launch.cluster = launch.cluster or from.required_cluster
    launch.max_threads = from.max_threads
  end
  return launch
end

---@param parameters table<string, any>
---@return string as "BX=16 BY=8"
function vocabulary.describe(parameters)
  local function spell(name) return ("%s=%s"):format(name, values.label(parameters[name])) end
  return table.concat(lists.map(maps.keys(parameters), spell), " ")
end

return vocabulary
