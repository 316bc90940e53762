-- A local GPU as a device: what it reports, and the table's values for what no GPU reports.
local builtin = require "occlua.devices.builtin"
local complete = require "occlua.devices.complete"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"

local live = {}

-- The fields that the runtime reports under the same names.
local REPORTED = {
  "name", "sm_count", "warp_size", "max_threads_per_sm", "max_blocks_per_sm", "max_threads_per_block",
  "registers_per_sm", "max_registers_per_block", "smem_per_sm", "max_smem_per_block", "max_smem_per_block_optin",
  "reserved_smem_per_block",
}

-- The fields that a capability which the table lacks doesn't take from an older one.
local NOT_ASSUMED = { "architecture", "cores_per_sm", "carveout_ignores_reserved", "max_clustered_blocks_per_sm" }

---@param cc string
---@return occlua.Device capability the newest that is older than `cc`, or else the oldest of all
local function newest_before(cc)
  local newest = builtin.capabilities[1]
  for _, capability in ipairs(builtin.capabilities) do
    if tonumber(capability.cc) < tonumber(cc) then
      newest = capability
    end
  end
  return newest
end

---@param properties table<string, any>
---@return occlua.DeviceFields
local function reported_fields(properties)
  local own = maps.pick(properties, REPORTED)
  own.cc = ("%d.%d"):format(properties.major, properties.minor)
  own.arch = ("sm_%d%d"):format(properties.major, properties.minor)
  own.max_block = { properties.max_block_x, properties.max_block_y, properties.max_block_z }
  own.max_grid = { properties.max_grid_x, properties.max_grid_y, properties.max_grid_z }
  own.max_smem_per_block_optin = math.max(own.max_smem_per_block_optin, own.max_smem_per_block)
  own.memory_gb = math.floor(properties.memory_bytes / 2 ^ 30 * 10 + 0.5) / 10 -- to one decimal
  own.l2_mib = properties.l2_bytes / 2 ^ 20
  -- Two transfers a clock. Some integrated GPUs report no clock.
  local bandwidth_gbps = 2 * properties.memory_clock_khz * properties.memory_bus_bits // 8 // 1000000
  if bandwidth_gbps > 0 then
    own.bandwidth_gbps = bandwidth_gbps
  end
  return own
end

---@param properties table<string, any> as the CUDA runtime describes the GPU
---@return occlua.Device fields in a plain table
function live.device(properties)
  local own = reported_fields(properties)
  local base = builtin.capabilities[own.cc]
  if not base then
    base = maps.without(newest_before(own.cc), NOT_ASSUMED)
    problem.warn("%s has compute capability %s, which occlua's table lacks; its limits are its own, but its "
      .. "allocation units, carveouts and barriers are assumed from %s ('occlua verify' checks them)",
      own.name, own.cc, base.cc)
  end
  return complete.device(own.name, own, base)
end

return live
