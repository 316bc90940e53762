-- Device objects. They are shared, and the engine holds a copy of their limits, so they are read-only.
local engine = require "occlua.native.engine"
local problem = require "occlua.problem"
local tables = require "occlua.tables"

local object = {}

---@type table<occlua.Device, table>
local records = setmetatable({}, { __mode = "k" })
---@type table<occlua.Device, any>
local engines = setmetatable({}, { __mode = "k" })

local Device = {}

function Device:__index(key)
  local value = records[self][key]
  return type(value) == "table" and tables.join(value) or value
end

function Device:__newindex(key)
  problem.raise("a device is read-only; use occ.define{ name = ..., base = %q, %s = ... }", self.name, key)
end

function Device:__pairs()
  return function(_, previous)
    local key = next(records[self], previous)
    return key, key and self[key]
  end
end

function Device:__tostring()
  return self.name
end

---@param record table all its fields, checked
---@return occlua.Device
function object.new(record)
  local device = setmetatable({}, Device)
  records[device] = record
  return device
end

---@param value any
---@return boolean
function object.is_device(value)
  return records[value] ~= nil
end

---@param device occlua.Device
---@return any engine an occlua.native.engine
function object.engine(device)
  engines[device] = engines[device] or engine.new(records[device])
  return engines[device]
end

return object
