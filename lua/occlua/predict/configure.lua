-- From the size of a problem to a launch that covers it, and positions within such a size.
local devices = require "occlua.devices"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local predict = require "occlua.predict.occupancy"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local configure = {}

local CHECKS = maps.merge(vocabulary.checks, { size = values.shape, dynamic_smem = values.any })
CHECKS.grid = nil

---@param count integer
---@param unit integer
---@return integer
local function divide_up(count, unit)
  return (count + unit - 1) // unit
end

---Every block of that many threads that has the problem's dimensions.
---@param threads integer
---@param rank integer
---@return integer[][]
local function shapes_of(threads, rank)
  local shapes = {}
  for z = 1, rank > 2 and threads or 1 do
    for y = 1, threads % z ~= 0 and 0 or rank > 1 and threads // z or 1 do
      if threads % (y * z) == 0 then
        shapes[#shapes + 1] = { threads // (y * z), y, z }
      end
    end
  end
  return shapes
end

---Lower is better. A warp should read along x, few threads should idle, and a compact block shares
---the most between neighbours; in that order.
---@param block integer[]
---@param size integer[]
---@param warp_size integer
---@return number
local function cost_of(block, size, warp_size)
  local launched, wanted = 1.0, 1.0
  for i = 1, 3 do
    launched, wanted = launched * divide_up(size[i], block[i]) * block[i], wanted * size[i]
  end
  local along_x = block[1] % warp_size == 0 or block[1] >= size[1] or block[2] * block[3] == 1
  local waste = math.floor(20 * (launched / wanted - 1)) -- in steps of 5%
  return (along_x and 0 or 1e15) + 1e4 * math.min(waste, 1e10) + block[1] + block[2] + block[3]
end

---@param launch table
---@param block integer[]
---@param size integer[]
---@return table launch with its block and grid
local function cover(launch, block, size)
  local cluster, grid = { values.sides(launch.cluster or 1) }, {}
  for i = 1, 3 do
    grid[i] = divide_up(divide_up(size[i], block[i]), cluster[i]) * cluster[i]
  end
  local smem = launch.dynamic_smem or 0
  if type(smem) == "function" then
    smem = smem(values.volume(block))
  end
  smem = options.value("occ.configure: dynamic_smem", values.size, smem)
  return maps.merge(launch, { block = block, grid = grid, dynamic_smem = smem })
end

---Lists of candidate blocks, the most wanted list first.
---@param launch table
---@param rank integer
---@param device occlua.Device
---@return integer[][][]
local function candidates(launch, rank, device)
  if launch.block then
    return { { { values.sides(launch.block) } } }
  end
  local best = predict.best_block(maps.pick(launch,
    { "device", "registers", "static_smem", "dynamic_smem", "barriers", "carveout", "kernel" }))
  if best.reason then
    problem.raise("occ.configure: no block can launch: %s", best.reason)
  end
  local wanted = { best.block }
  local x, y, z = values.sides(launch.size)
  if 1.0 * x * y * z < best.block then
    table.insert(wanted, 1, math.min(best.block, divide_up(x * y * z, device.warp_size) * device.warp_size))
  end
  for warps = device.max_threads_per_block // device.warp_size, 1, -1 do
    wanted[#wanted + 1] = warps * device.warp_size
  end
  return tables.map(wanted, function(threads) return shapes_of(threads, rank) end)
end

---@class occlua.ConfigureOptions: occlua.Resources
---@field size occlua.Shape the problem's
---@field block occlua.Shape? by default it is chosen, as by occ.best_block
---@field cluster occlua.Shape?
---@field registers integer? per thread; 0 sets no limit
---@field dynamic_smem integer|string|(fun(block: integer): integer)|nil bytes per block

---A launch with at least one thread for each point of `size`.
---@param given occlua.ConfigureOptions
---@return occlua.TimeOptions launch with as many sides as the size
function configure.configure(given)
  local launch = vocabulary.with_kernel(options.read("occ.configure", CHECKS, given, { "size" }))
  local device, size = devices.resolve(launch.device), { values.sides(launch.size) }
  local rank = 1
  for _, shape in pairs(maps.pick(launch, { "size", "block", "cluster" })) do
    rank = math.max(rank, type(shape) == "table" and #shape or 1)
  end
  local chosen, least, reason = nil, math.huge, nil
  for _, blocks in ipairs(candidates(launch, rank, device)) do
    for _, block in ipairs(blocks) do
      local trial, cost = cover(launch, block, size), cost_of(block, size, device.warp_size)
      local result = devices.engine(device):evaluate(trial)
      reason = reason or result.reason
      if result.launchable and cost < least then
        chosen, least = trial, cost
      end
    end
    if chosen then
      local result = maps.pick(chosen, vocabulary.geometry)
      result.block = rank == 1 and chosen.block[1] or table.move(chosen.block, 1, rank, 1, {})
      result.grid = rank == 1 and chosen.grid[1] or table.move(chosen.grid, 1, rank, 1, {})
      return result
    end
  end
  return problem.raise("occ.configure: no launch covers %s: %s", values.label(launch.size), reason)
end

---@param place string
---@param extent any
---@return integer[] sides
---@return integer volume
local function read_extent(place, extent)
  local shape = options.value(place .. ": extent", values.shape, extent)
  local x, y, z = values.sides(shape)
  if 1.0 * x * y * z >= 2 ^ 63 then
    problem.raise("%s: an extent of %s has more points than an integer can count", place, values.label(shape))
  end
  return type(shape) == "table" and shape or { shape }, x * y * z
end

---The index of a position. Both count from 0, and x varies fastest.
---@param position integer|integer[]
---@param extent occlua.Shape
---@return integer
function configure.index(position, extent)
  local sides = read_extent("occ.index", extent)
  local point = options.value("occ.index: position", values.list_of(values.count, 3),
    type(position) == "table" and position or { position })
  local index = 0
  for i = 3, 1, -1 do
    if (point[i] or 0) >= (sides[i] or 1) then
      problem.raise("occ.index: %s is outside an extent of %s", values.show(point), values.label(sides))
    end
    index = index * (sides[i] or 1) + (point[i] or 0)
  end
  return index
end

---The position of an index, with as many sides as the extent.
---@param index integer
---@param extent occlua.Shape
---@return integer[]
function configure.position(index, extent)
  local sides, volume = read_extent("occ.position", extent)
  local rest, position = options.value("occ.position: index", values.integer(0, volume - 1), index), {}
  for i, side in ipairs(sides) do
    position[i], rest = rest % side, rest // side
  end
  return position
end

return configure
