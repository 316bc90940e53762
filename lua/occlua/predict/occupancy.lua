-- Occupancy, and the questions that turn it around.
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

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

---How many blocks of a launch an SM holds, and why.
---@param given occlua.Launch
---@return occlua.Occupancy
function predict.occupancy(given)
  local known = type(given) == "table" and devices.known_engine(given.device)
  local result = known and known:evaluate_plain(given)
  if result then
    return result
  end
  local launch = options.read("occ.occupancy", vocabulary.checks, given, BLOCK)
  return devices.engine(launch.device, vocabulary.with_kernel(launch).cluster):evaluate(launch)
end

local THREADS_PER_SM = lists.positions(require("occlua.native.engine").columns).threads_per_sm

---The largest block that keeps the most threads on an SM, trying whole warps from `largest` down.
---@param device occlua.Device
---@param launch table checked; its block is overwritten
---@param largest integer
---@param smem_for (fun(block: integer): integer)?
---@return integer block 0 if none can launch
---@return integer[] ties
function predict.fullest_block(device, launch, largest, smem_for)
  local engine, warp_size, most, ties = devices.engine(device), device.warp_size, 1, {}
  for warps = (largest - 1) // warp_size + 1, 1, -1 do
    launch.block = math.min(warps * warp_size, largest)
    launch.dynamic_smem = smem_for and smem_for(launch.block) or launch.dynamic_smem
    local threads = engine:cell(launch, THREADS_PER_SM)
    if threads >= most then
      most, ties = threads, threads > most and {} or ties
      table.insert(ties, 1, launch.block)
    end
  end
  return ties[#ties] or 0, ties
end

local BEST_BLOCK = vocabulary.only({ "device", "registers", "static_smem", "barriers", "carveout", "kernel" }, {
  max_threads = values.positive,
  dynamic_smem = values.or_function(values.size),
})

---@class occlua.BestBlock
---@field block integer what cudaOccupancyMaxPotentialBlockSize picks; 0 if nothing can launch
---@field min_grid integer? the blocks that fill the device, where its SMs are known
---@field occupancy number
---@field blocks_per_sm integer
---@field dynamic_smem integer
---@field ties integer[] every block size that does as well, rising
---@field reason string? why nothing can launch

---@class occlua.BestBlockOptions: occlua.Resources
---@field registers integer? per thread; 0 sets no limit
---@field dynamic_smem integer|string|(fun(block: integer): integer)|nil bytes per block
---@field max_threads integer? the largest block to try

---The block size that keeps the most threads on an SM.
---@param given occlua.BestBlockOptions
---@return occlua.BestBlock
function predict.best_block(given)
  local launch = options.read("occ.best_block", BEST_BLOCK, given)
  local device = devices.resolve(launch.device)
  local engine, smem, limit = devices.engine(device), launch.dynamic_smem or 0, launch.max_threads
  vocabulary.with_kernel(launch).cluster = nil
  local bound = launch.max_threads ~= 0 and launch.max_threads or math.huge
  local largest = math.min(device.max_threads_per_block, device.max_block[1], bound, limit or math.huge)

  local smem_for = type(smem) == "function" and function(block)
    return options.value(("occ.best_block: dynamic_smem(%d)"):format(block), values.size, smem(block))
  end or nil
  local block, ties = predict.fullest_block(device, launch, largest, smem_for)
  launch.block = block > 0 and block or launch.block
  launch.dynamic_smem = smem_for and smem_for(launch.block) or smem
  local best = maps.pick(engine:evaluate(launch), { "occupancy", "blocks_per_sm", "reason" })
  best.block, best.ties, best.dynamic_smem = block, ties, block > 0 and launch.dynamic_smem or 0
  best.min_grid = device.sm_count and best.blocks_per_sm * device.sm_count
  return best
end

local BUDGET = vocabulary.only({ "device", "block", "static_smem", "barriers", "carveout", "kernel" },
  { blocks_per_sm = values.positive })

---@class occlua.BudgetOptions: occlua.Resources
---@field block occlua.Shape
---@field blocks_per_sm integer that have to fit

---The most registers per thread, and dynamic shared memory, with which so many blocks fit on an SM.
---@param given occlua.BudgetOptions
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
