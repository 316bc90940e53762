-- A launch made ready: judged by the model first, so that a refusal comes with its reason.
local arguments = require "occlua.data.arguments"
local cuda = require "occlua.gpu.cuda"
local devices = require "occlua.devices"
local maps = require "occlua.base.maps"
local modules = require "occlua.gpu.modules"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local launch = {}

---@param a occlua.Shape
---@param b occlua.Shape
---@return boolean
local function same_shape(a, b)
  return table.concat({ values.sides(a) }, "x") == table.concat({ values.sides(b) }, "x")
end

---@param device occlua.Device
---@param kernel table? its facts; without them, only the shape is judged
---@param shape table the keys of vocabulary.geometry
---@return occlua.Occupancy
function launch.predict(device, kernel, shape)
  local result = devices.engine(device):evaluate(vocabulary.with_kernel(maps.merge(shape, { kernel = kernel })))
  for key, required in pairs(kernel and { block = kernel.required_block, cluster = kernel.required_cluster } or {}) do
    if shape[key] and not same_shape(shape[key], required) then
      result.launchable, result.blocks_per_sm, result.occupancy = false, 0, 0.0
      result.reason = ("the kernel requires a %s of %s, not %s"):format(
        key,
        values.label(required),
        values.label(shape[key])
      )
    end
  end
  return result
end

---@param module any an occlua.native.module
---@param symbols table<string, table> from arguments.pack_symbols
---@param buffers occlua.Buffer[]
function launch.fill_symbols(module, symbols, buffers)
  for symbol, value in pairs(symbols) do
    local variable = cuda.check("finding " .. symbol, module:variable(symbol))
    if value.buffer then
      cuda.check("filling " .. symbol, variable:copy(0, buffers[value.buffer].memory))
    else
      cuda.check("filling " .. symbol, variable:write(0, arguments.bind(value, buffers)))
    end
  end
end

---@param gpu occlua.Gpu
---@param code { image: string }
---@param kernel occlua.KernelFacts
---@param shape table
---@param packed occlua.Bytes[]
---@param buffers occlua.Buffer[]
---@return any launch a native one, to enqueue, time or ask about
function launch.prepare(gpu, code, kernel, shape, packed, buffers)
  local bytes = tables.map(packed, function(argument) return arguments.bind(argument, buffers) end)
  local whole = maps.merge({ cluster = kernel.required_cluster }, shape)
  return (cuda.check("loading the kernel", modules.load(gpu, code):launch(kernel.symbol, whole, bytes)))
end

return launch
