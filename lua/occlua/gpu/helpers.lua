-- Runs the kernels of kernels/data.cu, which make and compare buffers. They are compiled on first use.
local compile = require "occlua.compile"
local launch = require "occlua.gpu.launch"
local names = require "occlua.code.names"
local requests = require "occlua.compile.request"
local types = require "occlua.data.types"

local helpers = {}

local BLOCK, BLOCKS_PER_SM = 256, 8

---@type table<string, { image: string, symbols: table<string, string> }> by architecture
local compiled = {}

---@param gpu occlua.Gpu
---@return { image: string, symbols: table<string, string> }
function helpers.code(gpu)
  if not compiled[gpu.arch] then
    local request = requests.new({ file = "occlua:kernels/data.cu" }, { "." }, gpu.arch)
    request.every = true
    local code, symbols = compile.code(request), {}
    for _, kernel in ipairs(code.kernels) do
      symbols[names.parts(kernel.name)] = kernel.symbol
    end
    compiled[gpu.arch] = { image = code.image, symbols = symbols }
  end
  return compiled[gpu.arch]
end

---A kernel over a buffer.
---@param name string
---@param buffer occlua.Buffer
---@param ... number its arguments after the buffer, the count and the type; each takes 8 bytes
---@return occlua.Workload
function helpers.prepare(name, buffer, ...)
  local gpu = buffer.gpu
  local args = {
    launch.number("<i8", buffer:address()),
    launch.number("<i8", buffer.count),
    launch.number("<i4", types.by_name[buffer.type].code),
  }
  for _, number in ipairs { ... } do
    table.insert(args, launch.number(math.type(number) == "float" and "<d" or "<i8", number))
  end
  local shape = { block = BLOCK, grid = math.min(buffer.count // BLOCK + 1, gpu.sm_count * BLOCKS_PER_SM) }
  local code = helpers.code(gpu)
  local step = { symbol = code.symbols[name], shape = shape, args = args }
  return launch.prepare_step(gpu, code, step)
end

---Queues such a kernel.
---@param name string
---@param buffer occlua.Buffer
---@param ... number
function helpers.run(name, buffer, ...) launch.enqueue(helpers.prepare(name, buffer, ...), "preparing data") end

return helpers
