-- Device objects. They are shared, and the engine holds a copy of their limits, so they are read-only.
local engine = require "occlua.native.engine"
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"

local object = {}

---@type table<occlua.Device, table>
local records = setmetatable({}, { __mode = "k" })
---@type table<occlua.Device, any>
local engines = setmetatable({}, { __mode = "k" })

---@type table<occlua.Device, fun(): integer[]?>
local group_finders = setmetatable({}, { __mode = "k" })

---A local GPU's groups of SMs cost a CUDA context, so they are found when first needed.
---@param device occlua.Device
local function find_groups(device)
  local find = group_finders[device]
  if find then
    group_finders[device] = nil
    records[device].sm_groups, engines[device] = find(), nil
  end
end

local Device = {}

function Device:__index(key)
  if key == "sm_groups" then
    find_groups(self)
  end
  local value = records[self][key]
  return type(value) == "table" and lists.concat(value) or value
end

function Device:__newindex(key)
  problem.raise("a device is read-only; use occ.define{ name = ..., base = %q, %s = ... }", self.name, key)
end

function Device:__pairs()
  find_groups(self)
  return function(_, previous)
    local key = next(records[self], previous)
    return key, key and self[key]
  end
end

function Device:__tostring()
  return self.name
end

---@param record table all its fields, checked
---@param group_finder (fun(): integer[]?)?
---@return occlua.Device
function object.new(record, group_finder)
  local device = setmetatable({}, Device)
  records[device], group_finders[device] = record, group_finder
  return device
end

---@param value any
---@return boolean
function object.is_device(value)
  return records[value] ~= nil
end

---@param device occlua.Device
---@param clusters any whether it will be asked about clusters
---@return any engine an occlua.native.engine
function object.engine(device, clusters)
  if clusters then
    find_groups(device)
  end
  engines[device] = engines[device] or engine.new(records[device])
  return engines[device]
end

return object
