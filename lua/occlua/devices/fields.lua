-- The fields of a device: their checks, how they follow each other, and what makes a whole device.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local fields = {}

---@class occlua.Device
---@field name string
---@field cc string? the compute capability, as "8.6"
---@field arch string? what kernels are compiled for, as "sm_86"
---@field architecture string?
---@field warp_size integer
---@field max_threads_per_sm integer
---@field max_blocks_per_sm integer
---@field max_threads_per_block integer
---@field registers_per_sm integer
---@field max_registers_per_block integer
---@field max_registers_per_thread integer
---@field register_unit integer
---@field sub_partitions integer
---@field launch_sub_partitions integer?
---@field smem_per_sm integer
---@field max_smem_per_block integer
---@field max_smem_per_block_optin integer
---@field smem_unit integer
---@field reserved_smem_per_block integer
---@field carveouts integer[]
---@field carveout_ignores_reserved boolean?
---@field barriers_per_sm integer?
---@field max_block integer[]
---@field max_grid integer[]
---@field max_cluster_size integer
---@field max_clustered_blocks_per_sm integer?
---@field cores_per_sm integer?
---@field sm_count integer?
---@field sm_groups integer[]?
---@field memory_gb number?
---@field bandwidth_gbps number?
---@field l2_mib number?

local MOST = (1 << 31) - 1
local positive, small = values.integer(1, MOST), values.integer(1, 1 << 20)

---@param least integer
---@return occlua.Check
local function bytes(least)
  local in_range = values.integer(least, MOST)
  return function(value)
    local size, wrong = values.size(value)
    if wrong then
      return nil, wrong
    end
    return in_range(size)
  end
end

---@type occlua.Check
local function capability(value)
  local text = values.number(value) and ("%.1f"):format(value) or value
  if type(text) == "string" and text:find "^%d%d?%.%d$" and tonumber(text) == tonumber(value) then
    return text
  end
  return values.expected('a compute capability such as "8.6"', value)
end

---@type occlua.Check
local function arch(value)
  if type(value) == "string" and value:find "^sm_%d%d%d?[af]?$" then
    return value
  end
  return values.expected('an architecture such as "sm_90a"', value)
end

---@type occlua.Check
local function three_sides(value)
  if lists.is_list(value) and #value == 3 then
    return values.list_of(positive)(value)
  end
  return values.expected("{x, y, z}", value)
end

-- In the order that profiles and listings show them.
local FIELDS = {
  { "name", values.word },
  { "cc", capability },
  { "arch", arch },
  { "architecture", values.word },
  { "warp_size", small, required = true },
  { "max_threads_per_sm", small, required = true },
  { "max_blocks_per_sm", small, required = true },
  { "max_threads_per_block", small, required = true },
  { "registers_per_sm", positive, required = true },
  { "max_registers_per_block", positive },
  { "max_registers_per_thread", small, required = true },
  { "register_unit", small, required = true },
  { "sub_partitions", small, required = true },
  { "launch_sub_partitions", small },
  { "smem_per_sm", bytes(1), required = true },
  { "max_smem_per_block", bytes(1), required = true },
  { "max_smem_per_block_optin", bytes(1) },
  { "smem_unit", bytes(1), required = true },
  { "reserved_smem_per_block", bytes(0) },
  { "carveouts", values.list_of(bytes(0), 63) },
  { "carveout_ignores_reserved", values.boolean },
  { "barriers_per_sm", values.integer(0, MOST) },
  { "max_block", three_sides },
  { "max_grid", three_sides },
  { "max_cluster_size", small },
  { "max_clustered_blocks_per_sm", values.integer(0, MOST) },
  { "cores_per_sm", small },
  { "sm_count", small },
  { "sm_groups", values.list_of(small, 256) },
  { "memory_gb", values.amount },
  { "bandwidth_gbps", values.amount },
  { "l2_mib", values.amount },
}

---@type string[]
fields.names = {}
---@type occlua.Checks
fields.checks = {}
for i, field in ipairs(FIELDS) do
  fields.names[i], fields.checks[field[1]] = field[1], field[2]
end

---@param list integer[]
---@return integer
local function sum(list)
  local total = 0
  for _, item in ipairs(list) do
    total = total + item
  end
  return total
end

---@param device table
---@param base occlua.Device
---@param follow fun(key: string, value: any)
local function carry_threads(device, base, follow)
  follow("max_threads_per_block", math.min(device.max_threads_per_block, device.max_threads_per_sm))
  local sides = {}
  for i, side in ipairs(base.max_block) do
    local threads = device.max_threads_per_block
    sides[i] = side == base.max_threads_per_block and threads or math.min(side, threads)
  end
  follow("max_block", sides)
  follow("max_registers_per_block",
    math.max(1, base.max_registers_per_block * device.registers_per_sm // base.registers_per_sm))
  follow("barriers_per_sm", base.barriers_per_sm and
    base.barriers_per_sm * device.max_blocks_per_sm // base.max_blocks_per_sm)
  if device.sub_partitions ~= base.sub_partitions then
    follow("launch_sub_partitions", nil)
  end
end

---@param device table
---@param base occlua.Device
---@param follow fun(key: string, value: any)
local function carry_smem(device, base, follow)
  follow("smem_per_sm", device.carveouts[#device.carveouts] or base.smem_per_sm)
  if #base.carveouts > 0 then
    local below = lists.filter(base.carveouts, function(size) return size < device.smem_per_sm end)
    follow("carveouts", lists.concat(below, { device.smem_per_sm }))
  end
  local room = math.max(1, device.smem_per_sm - device.reserved_smem_per_block)
  if base.max_smem_per_block_optin > base.max_smem_per_block then
    local held_back = base.smem_per_sm - base.reserved_smem_per_block - base.max_smem_per_block_optin
    follow("max_smem_per_block_optin", math.min(room, math.max(room - held_back, device.max_smem_per_block)))
  else
    follow("max_smem_per_block_optin", math.min(room, device.max_smem_per_block))
  end
  follow("max_smem_per_block", math.min(device.max_smem_per_block, device.max_smem_per_block_optin))
end

---@param base occlua.Device
---@param given table
---@return table
local function derive(base, given)
  local device = maps.merge(base, given)
  local function follow(key, value)
    if given[key] == nil then
      device[key] = value
    end
  end
  carry_threads(device, base, follow)
  carry_smem(device, base, follow)
  if given.sm_groups and #given.sm_groups > 0 then
    follow("sm_count", sum(given.sm_groups))
  elseif device.sm_count ~= base.sm_count then
    follow("sm_groups", nil)
  end
  return device
end

---@param given table
---@return table
local function from_scratch(given)
  for _, field in ipairs(FIELDS) do
    if field.required and not given[field[1]] then
      problem.raise("%s is required, unless there is a base to take it from", field[1])
    end
  end
  local threads = given.max_threads_per_block
  return maps.merge({
    arch = given.cc and "sm_" .. given.cc:gsub("%.", ""),
    max_registers_per_block = given.registers_per_sm,
    max_smem_per_block_optin = given.max_smem_per_block,
    reserved_smem_per_block = 0,
    carveouts = {},
    max_block = { threads, threads, math.min(threads, 64) },
    max_grid = { MOST, 65535, 65535 },
    max_cluster_size = 1,
    sm_count = given.sm_groups and #given.sm_groups > 0 and sum(given.sm_groups) or nil,
  }, given)
end

local AT_MOST = {
  { "warp_size", "max_threads_per_sm" },
  { "max_threads_per_block", "max_threads_per_sm" },
  { "max_registers_per_block", "registers_per_sm" },
  { "max_smem_per_block", "max_smem_per_block_optin" },
}

---@param device occlua.Device
local function check_together(device)
  for _, pair in ipairs(AT_MOST) do
    if device[pair[1]] > device[pair[2]] then
      problem.raise("%s (%d) can't be more than %s (%d)", pair[1], device[pair[1]], pair[2], device[pair[2]])
    end
  end
  if device.max_smem_per_block_optin + device.reserved_smem_per_block > device.smem_per_sm then
    problem.raise("max_smem_per_block_optin (%d) and reserved_smem_per_block (%d) don't fit in smem_per_sm (%d)",
      device.max_smem_per_block_optin, device.reserved_smem_per_block, device.smem_per_sm)
  end
  for i, size in ipairs(device.carveouts) do
    if size >= (device.carveouts[i + 1] or math.huge) or i == #device.carveouts and size ~= device.smem_per_sm then
      problem.raise("carveouts must rise, in bytes, and end at smem_per_sm (%d)", device.smem_per_sm)
    end
  end
  if device.sm_groups and sum(device.sm_groups) ~= device.sm_count then
    problem.raise("sm_groups add up to %d, but sm_count is %d", sum(device.sm_groups), device.sm_count)
  end
end

---Makes a whole device, or raises what is wrong with it.
---@param place string
---@param given table
---@param base occlua.Device?
---@return occlua.Device
function fields.complete(place, given, base)
  local checked = options.read(place, fields.checks, given)
  return problem.within(place, function()
    local device = base and derive(base, checked) or from_scratch(checked)
    device.sm_groups = device.sm_groups and device.sm_groups[1] and device.sm_groups
    check_together(device)
    return device
  end)
end

return fields
