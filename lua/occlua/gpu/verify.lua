-- Sets the model against the CUDA runtime and the chip, over seeded random launches.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local gpus = require "occlua.gpu"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local random = require "occlua.base.random"
local residency = require "occlua.gpu.residency"
local values = require "occlua.base.values"

local verify = {}

local REGISTERS = { 24, 24, 32, 32, 33, 40, 41, 48, 56, 64, 72, 80, 96, 104, 128, 168, 255 }
local STATIC_SMEM = { 0, 0, 1, 0, 1024, 0, 4100, 20000, 49152 }
local BARRIERS = { 1, 1, 2, 1, 3, 1, 5, 1, 16, 1, 8 }
local COLUMNS = {
  "block",
  "registers",
  "static_smem",
  "dynamic_smem",
  "barriers",
  "carveout",
  "cluster",
  "compared",
  "model",
  "actual",
}

---@class occlua.Verification
---@field launches integer
---@field checks occlua.Table for each thing `compared`, the `cases` and the `differences`
---@field differences occlua.Table
---@field sm_groups integer[]?

---@param draw occlua.Random
---@param device occlua.Device
---@param kernel occlua.KernelFacts
---@return table shape
local function draw_shape(draw, device, kernel)
  local room = device.max_smem_per_block_optin - kernel.static_smem
  local most = device.max_threads_per_block // draw:pick { 1, 2, 4, 8 }
  return {
    block = draw:integer(1, 4) == 1 and draw:integer(1, most)
      or draw:integer(1, most // device.warp_size) * device.warp_size,
    dynamic_smem = draw:integer(0, room // draw:pick { 1, 4, 16, 16, 64, 64, 1 << 30 }),
    carveout = draw:integer(1, 3) == 1 and draw:integer(0, 100) or nil,
    cluster = device.max_cluster_size > 1 and draw:integer(1, 4) == 1 and draw:integer(2, device.max_cluster_size)
      or nil,
  }
end

---@param gpu occlua.Gpu
---@param model occlua.Device
---@param code occlua.Code
---@param kernel occlua.KernelFacts
---@param shape table
---@param note fun(compared: string, expected: any, actual: any)
local function compare_launch(gpu, model, code, kernel, shape, note)
  local predicted = launch.predict(model, kernel, shape)
  local said = launch.prepare(gpu, code, kernel, shape, {}, {}):ask()
  note("blocks_per_sm: the runtime", predicted.blocks_per_sm, said and said.blocks_per_sm or 0)
  if not said or said.blocks_per_sm == 0 then
    return
  end
  note("registers: the runtime", kernel.registers, said.registers)
  note("static_smem: the runtime", kernel.static_smem, said.static_smem)
  if shape.cluster then
    note("active_clusters: the runtime", predicted.active_clusters, said.active_clusters)
  end
  local counted = residency.count(gpu, code, kernel, shape)
  if counted.max ~= predicted.resident_blocks_per_sm then -- once more, in case another process got in the way
    counted = residency.count(gpu, code, kernel, shape)
  end
  note("resident_blocks_per_sm: the chip", predicted.resident_blocks_per_sm, counted.max)
end

---Sets the model against the runtime and the chip of a local GPU.
---@param given { gpu: integer?, device: occlua.DeviceRef?, launches: integer?, seed: integer? }? `device` is a model
--- to use in place of the GPU's own
---@return occlua.Verification
function verify.verify(given)
  local checked = options.read(
    "occ.verify",
    { gpu = values.any, device = values.any, launches = values.integer(1, 10000000), seed = values.count },
    given
  )
  local gpu, wanted, draw = gpus.open(checked.gpu), {}, random.new(checked.seed or 1)
  local model = devices.resolve(checked.device or gpu)
  for i, registers in ipairs(REGISTERS) do
    wanted[i] = {
      registers = registers,
      static_smem = STATIC_SMEM[(i - 1) % #STATIC_SMEM + 1],
      barriers = BARRIERS[i % #BARRIERS + 1],
    }
  end
  local code, sm_groups = residency.stand_ins(gpu, wanted), gpu.sm_groups
  local checks, differences, launches = {}, {}, checked.launches or 10000
  for _ = 1, launches do
    local kernel = draw:pick(code.kernels)
    local shape = draw_shape(draw, gpu.device, kernel)
    compare_launch(gpu, model, code, kernel, shape, function(compared, expected, actual)
      if not checks[compared] then
        checks[compared] = { compared = compared, cases = 0, differences = 0 }
        checks[#checks + 1] = checks[compared]
      end
      checks[compared].cases = checks[compared].cases + 1
      if expected ~= actual then
        checks[compared].differences = checks[compared].differences + 1
        differences[#differences + 1] = maps.merge(
          shape,
          maps.pick(kernel, { "registers", "static_smem", "barriers" }),
          { compared = compared, model = expected, actual = actual }
        )
      end
    end)
  end
  return {
    launches = launches,
    checks = Table.of_rows(lists.concat(checks), { "compared", "cases", "differences" }),
    differences = Table.of_rows(differences, COLUMNS),
    sm_groups = sm_groups,
  }
end

return verify
