-- What a kernel's resources mean: its occupancy, and whether it deserves a look.
local archs = require "occlua.code.archs"
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local predict = require "occlua.predict.occupancy"
local values = require "occlua.base.values"

local judge = {}

local FEW_REGISTERS = 4
local COLUMN = lists.positions(require("occlua.native.engine").columns)

judge.COLUMNS = { "block", "blocks_per_sm", "occupancy", "limited_by", "registers_to_next", "flags" }

---@class occlua.Verdict
---@field block integer|string?
---@field blocks_per_sm integer?
---@field occupancy number?
---@field limited_by string?
---@field flags string?
---@field registers_to_next integer? how many fewer give one more block

---@type table<occlua.Device, table<integer, integer>>
local best_blocks = setmetatable({}, { __mode = "k" })

---Kernels that are alike in their registers, and in how many one-warp blocks fit, have the same best block.
---@param device occlua.Device
---@param launch table
---@return integer
local function best_block(device, launch)
  launch.block = 1
  local engine, known = devices.engine(device), best_blocks[device] or {}
  local key = engine:cell(launch, COLUMN.allocated_registers) << 24 | engine:cell(launch, COLUMN.blocks_per_sm)
  best_blocks[device] = known
  known[key] = known[key]
    or math.max(device.warp_size, (predict.fullest_block(device, launch, device.max_threads_per_block)))
  return known[key]
end

---@param device occlua.Device
---@param kernel table with `registers`, and perhaps `static_smem`, `barriers` and `max_threads`
---@param block occlua.Shape? by default its launch bound, or else its best; a lower bound wins
---@param dynamic_smem integer?
---@return occlua.Verdict
function judge.kernel(device, kernel, block, dynamic_smem)
  local engine, bound = devices.engine(device), kernel.max_threads ~= 0 and kernel.max_threads or nil
  local launch = {
    registers = kernel.registers,
    static_smem = kernel.static_smem,
    barriers = kernel.barriers,
    dynamic_smem = dynamic_smem,
  }
  launch.block = block and not (bound and bound < values.volume(block)) and block
    or bound
    or best_block(device, launch)
  local result = engine:evaluate(launch)
  local verdict = {
    block = values.label(launch.block),
    blocks_per_sm = result.blocks_per_sm,
    occupancy = result.occupancy,
    limited_by = result.limited_by,
  }
  launch.registers = result.limited_by == "registers" and engine:budget(launch, result.blocks_per_sm + 1) or nil
  verdict.registers_to_next = launch.registers and kernel.registers - launch.registers
  return verdict
end

---@param kernel table
---@param verdict occlua.Verdict
---@param memory "spills"|"stack"|"" a stack may hold spills that its source doesn't record
---@return string? flags
local function flags_of(kernel, verdict, memory)
  local spills = memory ~= "" and memory or nil
  local near = verdict.registers_to_next
      and verdict.registers_to_next <= FEW_REGISTERS
      and ("near: %d registers give %d blocks"):format(
        kernel.registers - verdict.registers_to_next,
        verdict.blocks_per_sm + 1
      )
    or nil
  near = verdict.blocks_per_sm == 0 and "can't launch at this block" or near
  return spills and near and spills .. "; " .. near or spills or near
end

---@param lists table<string, any[]> gets the columns of the verdicts
---@param count integer
---@param given table checked options
function judge.all(vectors, count, given)
  local device_of, verdicts, fallback = maps.memo(archs.device), {}, given.arch and given.arch[1] or ""
  local arch, registers, static_smem, barriers = vectors.arch, vectors.registers, vectors.static_smem, vectors.barriers
  local max_threads, stack, spilling, spill_stores =
    vectors.max_threads, vectors.stack, vectors.spilling, vectors.spill_stores
  local of_row, pack = {}, string.pack
  for row = 1, count do
    local spills = spill_stores[row] or spilling[row]
    local memory = (spills or 0) > 0 and "spills" or not spills and (stack[row] or 0) > 0 and "stack" or ""
    local key = pack(
      "<i7i7i7i7zz",
      registers[row],
      static_smem[row] or 0,
      barriers[row] or 1,
      max_threads[row] or 0,
      arch[row] or fallback,
      memory
    )
    if not verdicts[key] then
      local device = given.device or device_of[arch[row] or fallback]
      local kernel = {
        registers = registers[row],
        static_smem = static_smem[row],
        barriers = barriers[row],
        max_threads = max_threads[row],
      }
      verdicts[key] = device and judge.kernel(device, kernel, given.block, given.dynamic_smem) or {}
      verdicts[key].flags = flags_of(kernel, verdicts[key], memory)
    end
    of_row[row] = verdicts[key]
  end
  for _, column in ipairs(judge.COLUMNS) do
    local list = vectors[column]
    for row = 1, count do
      list[row] = of_row[row][column]
    end
  end
end

return judge
