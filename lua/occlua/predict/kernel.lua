-- The model's verdict on one launch of a compiled kernel. Every launch is judged here first, so that a refusal comes
-- with its reason.
local devices = require "occlua.devices"
local maps = require "occlua.base.maps"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local kernels = {}

---How a kernel is launched: the keys of vocabulary.geometry.
---@class occlua.Geometry
---@field block occlua.Shape?
---@field grid occlua.Shape?
---@field cluster occlua.Shape?
---@field dynamic_smem integer?
---@field carveout integer?
---@field resident_blocks integer? predict/holding.lua turns it into the two above; 0 leaves the launch as it is

---@param a occlua.Shape
---@param b occlua.Shape
---@return boolean
local function is_same_shape(a, b)
  return table.concat({ values.sides(a) }, "x") == table.concat({ values.sides(b) }, "x")
end

---@param kernel table its facts
---@param shape occlua.Geometry
---@return string? reason why the shape isn't the one that the kernel requires
local function unmet_requirement(kernel, shape)
  for _, key in ipairs { "block", "cluster" } do
    local required = kernel["required_" .. key]
    if required and shape[key] and not is_same_shape(shape[key], required) then
      return ("the kernel requires a %s of %s, not %s"):format(key, values.label(required), values.label(shape[key]))
    end
  end
end

---@param device occlua.Device
---@param kernel table? its facts; without them, only the shape is judged
---@param shape occlua.Geometry
---@return occlua.Occupancy
function kernels.predict(device, kernel, shape)
  local result = devices.engine(device):evaluate(vocabulary.with_kernel(maps.merge(shape, { kernel = kernel })))
  local reason = kernel and unmet_requirement(kernel, shape)
  if reason then
    return maps.merge(result, { launchable = false, blocks_per_sm = 0, occupancy = 0.0, reason = reason })
  end
  return result
end

return kernels
