-- Occupancy, and the questions that turn it around.
local devices = require "occlua.devices"
local options = require "occlua.options"
local problem = require "occlua.problem"
local tables = require "occlua.tables"
local values = require "occlua.values"
local vocabulary = require "occlua.predict.vocabulary"

local predict = {}

---@class occlua.Occupancy
---@field blocks_per_sm integer
---@field warps_per_sm integer
---@field threads_per_sm integer
---@field occupancy number a fraction of 1
---@field limits { warps: integer, blocks: integer, registers: integer?, smem: integer?, barriers: integer? }
---@field limited_by string
---@field allocated { warps: integer, registers: integer, smem: integer }
---@field resident_blocks_per_sm integer
---@field active_clusters integer?
---@field waves integer?
---@field tail number?
---@field launchable boolean
---@field reason string?
---@field needs_optin boolean

local BLOCK = { "block" }

---@param given occlua.Launch
---@return occlua.Occupancy
function predict.occupancy(given)
  local launch = options.read("occ.occupancy", vocabulary.checks, given, BLOCK)
  return devices.engine(launch.device, vocabulary.with_kernel(launch).cluster):evaluate(launch)
end

local BEST_BLOCK = vocabulary.only({ "device", "registers", "static_smem", "barriers", "carveout", "kernel" }, {
  max_threads = values.positive,
  dynamic_smem = function(value)
    if type(value) == "function" then
      return value
    end
    return values.size(value)
  end,
})

---@class occlua.BestBlock
---@field block integer what cudaOccupancyMaxPotentialBlockSize picks; 0 if nothing can launch
---@field min_grid integer? the blocks that fill the device, where its SMs are known
---@field occupancy number
---@field blocks_per_sm integer
---@field dynamic_smem integer
---@field ties integer[] every block size that does as well, rising
---@field reason string? why nothing can launch

---The block size that keeps the most threads on an SM. `dynamic_smem` may be a function of it.
---@param given table
---@return occlua.BestBlock
function predict.best_block(given)
  local launch = options.read("occ.best_block", BEST_BLOCK, given)
  local device = devices.resolve(launch.device)
  local engine, smem, limit = devices.engine(device), launch.dynamic_smem or 0, launch.max_threads
  vocabulary.with_kernel(launch).cluster = nil
  local bound = launch.max_threads ~= 0 and launch.max_threads or math.huge
  local largest = math.min(device.max_threads_per_block, device.max_block[1], bound, limit or math.huge)

  local best, most = { block = 0, occupancy = 0.0, blocks_per_sm = 0, dynamic_smem = 0, ties = {} }, 0
  for warps = (largest - 1) // device.warp_size + 1, 1, -1 do
    local block = math.min(warps * device.warp_size, largest)
    launch.block, launch.dynamic_smem = block, smem
    if type(smem) == "function" then
      launch.dynamic_smem = options.value(("occ.best_block: dynamic_smem(%d)"):format(block), values.size, smem(block))
    end
    local result = engine:evaluate(launch)
    if result.threads_per_sm > most then
      most, best = result.threads_per_sm, tables.pick(result, { "occupancy", "blocks_per_sm" })
      best.block, best.dynamic_smem, best.ties = block, launch.dynamic_smem, { block }
    elseif most == 0 then
      best.reason = result.reason
    elseif result.threads_per_sm == most then
      table.insert(best.ties, 1, block)
    end
  end
  best.min_grid = device.sm_count and best.blocks_per_sm * device.sm_count
  return best
end

local BUDGET = vocabulary.only({ "device", "block", "static_smem", "barriers", "carveout", "kernel" },
  { blocks_per_sm = values.positive })

---The most registers per thread, and dynamic shared memory, with which so many blocks fit on an SM.
---@param given table
---@return { registers: integer, dynamic_smem: integer }
function predict.budget(given)
  local launch = vocabulary.with_kernel(options.read("occ.budget", BUDGET, given, { "block", "blocks_per_sm" }))
  local engine, blocks = devices.engine(launch.device), launch.blocks_per_sm
  local registers, smem = engine:budget(launch, blocks)
  launch.registers, launch.dynamic_smem = registers or 1, smem
  local result = engine:evaluate(launch)
  if result.blocks_per_sm < blocks then
    problem.raise("occ.budget: %d blocks of %s threads never fit on an SM of %s: %s", blocks,
      values.label(launch.block), devices.resolve(launch.device).name,
      result.reason or ("it holds %d, limited by %s"):format(result.blocks_per_sm, result.limited_by))
  end
  return { registers = registers, dynamic_smem = smem }
end

return predict
