-- Runs the kernels of kernels/data.cu, which are compiled on first use.
local cuda = require "occlua.gpu.cuda"
local modules = require "occlua.gpu.modules"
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
    local code, symbols = require("occlua.compile").code(request), {}
    for _, kernel in ipairs(code.kernels) do
      symbols[names.parts(kernel.name)] = kernel.symbol
    end
    compiled[gpu.arch] = { image = code.image, symbols = symbols }
  end
  return compiled[gpu.arch]
end

---Queues a kernel over a buffer.
---@param name string
---@param buffer occlua.Buffer
---@param ... number its arguments after the buffer, the count and the type; each takes 8 bytes
function helpers.run(name, buffer, ...)
  local gpu, code = buffer.gpu, helpers.code(buffer.gpu)
  local bytes =
    { ("<i8"):pack(buffer:address()), ("<i8"):pack(buffer.count), ("<i4"):pack(types.by_name[buffer.type].code) }
  for i, number in ipairs { ... } do
    bytes[3 + i] = (math.type(number) == "float" and "<d" or "<i8"):pack(number)
  end
  local shape = { block = BLOCK, grid = math.min(buffer.count // BLOCK + 1, gpu.sm_count * BLOCKS_PER_SM) }
  local launch = cuda.check("preparing data", modules.load(gpu, code):launch(code.symbols[name], shape, bytes))
  cuda.check("preparing data", launch:enqueue())
end

return helpers
