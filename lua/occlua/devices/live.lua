-- A local GPU as a device: what it reports, and the table's values for what no GPU reports.
local builtin = require "occlua.devices.builtin"
local fields = require "occlua.devices.fields"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"

local live = {}

local REPORTED = {
  "name", "sm_count", "warp_size", "max_threads_per_sm", "max_blocks_per_sm", "max_threads_per_block",
  "registers_per_sm", "max_registers_per_block", "smem_per_sm", "max_smem_per_block", "max_smem_per_block_optin",
  "reserved_smem_per_block",
}

---@param cc string
---@return occlua.Device
local function newest_before(cc)
  local nearest = builtin.capabilities[1]
  for _, capability in ipairs(builtin.capabilities) do
    nearest = tonumber(capability.cc) < tonumber(cc) and capability or nearest
  end
  return nearest
end

---@param properties table as the CUDA runtime describes the GPU
---@return occlua.Device
function live.device(properties)
  local own = maps.pick(properties, REPORTED)
  own.cc = ("%d.%d"):format(properties.major, properties.minor)
  own.arch = ("sm_%d%d"):format(properties.major, properties.minor)
  own.max_block = { properties.max_block_x, properties.max_block_y, properties.max_block_z }
  own.max_grid = { properties.max_grid_x, properties.max_grid_y, properties.max_grid_z }
  own.max_smem_per_block_optin = math.max(own.max_smem_per_block_optin, own.max_smem_per_block)
  own.memory_gb = math.floor(properties.memory_bytes / 2 ^ 30 * 10 + 0.5) / 10
  own.l2_mib = properties.l2_bytes / 2 ^ 20
  -- Two transfers a clock. Some integrated GPUs report no clock.
  local bandwidth = 2 * properties.memory_clock_khz * properties.memory_bus_bits // 8 // 1000000
  own.bandwidth_gbps = bandwidth > 0 and bandwidth or nil

  local base = builtin.capabilities[own.cc]
  if not base then
    base = maps.merge(newest_before(own.cc))
    problem.warn("%s has compute capability %s, which occlua's table lacks; its limits are its own, but its "
      .. "allocation units, carveouts and barriers are assumed from %s ('occlua verify' checks them)",
      own.name, own.cc, base.cc)
    base.architecture, base.cores_per_sm = nil, nil
    base.carveout_ignores_reserved, base.max_clustered_blocks_per_sm = nil, nil
  end
  return fields.complete(own.name, own, base)
end

return live
