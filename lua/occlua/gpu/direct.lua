-- The methods of a kernel that use the GPU of this process.
local arguments = require "occlua.data.arguments"
local buffers = require "occlua.gpu.buffer"
local cuda = require "occlua.gpu.cuda"
local gpus = require "occlua.gpu"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local modules = require "occlua.gpu.modules"
local native = require "occlua.native.gpu"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local tables = require "occlua.base.tables"
local timer = require "occlua.gpu.timer"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local direct = {}

---@class occlua.LaunchOptions
---@field grid occlua.Shape?
---@field block occlua.Shape
---@field cluster occlua.Shape?
---@field dynamic_smem integer|string|nil
---@field carveout integer?
---@field args any[]?
---@field symbols table<string, any>?
---@field device occlua.Gpu|string|nil by default that of the buffers, or else the selected one

---@class occlua.TimeOptions: occlua.LaunchOptions, occlua.TimerOptions

local LAUNCH =
  vocabulary.only(vocabulary.geometry, { args = values.any, symbols = values.table, device = values.any })
local TIME =
  maps.merge(LAUNCH, { flush_l2 = values.boolean, seconds = values.amount, samples = values.integer(1, 1000000) })

---@param reference any
---@param memories table[] the launch's recipes and buffers
---@return occlua.Gpu
local function choose_gpu(reference, memories)
  local gpu = reference ~= nil and (type(reference) == "table" and gpus.behind(reference) or gpus.open(reference))
    or nil
  for _, memory in ipairs(lists.filter(memories, function(each) return buffers.is_buffer(each) end)) do
    local address, fate = memory.memory:address()
    if not address then
      problem.raise("%s %s", tostring(memory), fate)
    elseif gpu and gpu ~= memory.gpu then
      problem.raise("%s is on %s, but the launch is on %s", tostring(memory), tostring(memory.gpu), tostring(gpu))
    end
    gpu = memory.gpu
  end
  return gpu or gpus.open()
end

---@param gpu occlua.Gpu
---@param kernel occlua.Kernel
---@param shape table
local function check_launchable(gpu, kernel, shape)
  modules.check_arch(gpu, kernel)
  local reason = launch.predict(gpu.device, kernel, shape).reason
  if reason then
    problem.raise("it can't launch: %s", reason)
  end
end

---Makes the launch's data, calls `use` with the launch, and frees what it made.
---@param kernel occlua.Kernel
---@param given table checked
---@param use fun(gpu: occlua.Gpu, prepared: any): any
---@return any
local function with_launch(kernel, given, use)
  local collection = arguments.collection()
  local packed = arguments.pack(kernel, collection:describe_args(given.args or {}), collection.buffers)
  local symbols =
    arguments.pack_symbols(kernel.code.variables, collection:describe_symbols(given.symbols), collection.buffers)
  local gpu, shape, made = choose_gpu(given.device, collection.buffers), maps.pick(given, vocabulary.geometry), {}
  check_launchable(gpu, kernel, shape)
  local _ <close> = scope.on_close(function()
    tables.map(made, function(buffer) buffer:free() end)
  end)
  local live = tables.map(collection.buffers, function(memory)
    if not buffers.is_buffer(memory) then
      made[#made + 1] = buffers.new(gpu, memory)
      return made[#made]
    end
    return memory
  end)
  launch.fill_symbols(modules.load(gpu, kernel.code), symbols, live)
  local result = use(gpu, launch.prepare(gpu, kernel.code, kernel, shape, packed, live))
  return result
end

---@param kernel occlua.Kernel
---@param given occlua.LaunchOptions
function direct.launch(kernel, given)
  problem.within(
    "k:launch",
    with_launch,
    kernel,
    options.read("k:launch", LAUNCH, given, { "grid", "block" }),
    function(gpu, prepared)
      cuda.check("launching the kernel", prepared:enqueue())
      return cuda.check("running the kernel", native.synchronize(gpu.index))
    end
  )
end

---@param kernel occlua.Kernel
---@param given occlua.TimeOptions
---@return occlua.Timing
function direct.time(kernel, given)
  local checked = options.read("k:time", TIME, given, { "grid", "block" })
  return (
    problem.within(
      "k:time",
      with_launch,
      kernel,
      checked,
      function(gpu, prepared) return timer.measure(gpu, { prepared }, checked) end
    )
  )
end

---@param kernel occlua.Kernel
---@param given occlua.LaunchOptions
---@return table
function direct.runtime(kernel, given)
  local checked = options.read("k:runtime", LAUNCH, given, { "block" })
  local gpu = choose_gpu(checked.device, {})
  modules.check_arch(gpu, kernel)
  local prepared = launch.prepare(gpu, kernel.code, kernel, maps.pick(checked, vocabulary.geometry), {}, {})
  return (cuda.check("k:runtime", prepared:ask()))
end

---@param kernel occlua.Kernel
---@param given occlua.LaunchOptions
---@return occlua.Residency
function direct.residency(kernel, given)
  local checked = options.read("k:residency", LAUNCH, given, { "block" })
  local gpu, shape = choose_gpu(checked.device, {}), maps.pick(checked, vocabulary.geometry)
  shape.grid, shape.cluster = nil, shape.cluster or kernel.required_cluster
  problem.within("k:residency", check_launchable, gpu, kernel, shape)
  return (require("occlua.gpu.residency").of_kernel(gpu, kernel, shape))
end

return direct
