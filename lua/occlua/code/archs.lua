-- Architectures, as in "sm_90a": which code runs on which device.
local devices = require "occlua.devices"
local problem = require "occlua.base.problem"

local archs = {}

---@param arch string
---@return integer number as 90
---@return string variant "a", "f" or ""
function archs.parts(arch)
  local digits, variant = arch:match "(%d+)(%a?)"
  return math.tointeger(tonumber(digits)) or 0, variant or ""
end

---@param reference any "sm_90", 90, "9.0" or any device
---@return string arch
function archs.of(reference)
  local digits = tostring(reference):match "^sm_(%d%d%d?[af]?)$" or tostring(reference):match "^%d%d%d?[af]?$"
  if digits and archs.parts(digits) >= 20 then
    return "sm_" .. digits
  end
  local device = devices.resolve(reference)
  return device.arch or problem.raise("%s has no architecture", device.name)
end

---A cubin runs on its own architecture and, unless it is specific to that, on later ones of its generation.
---@param code string
---@param device string
---@return number? fit higher for the code that the driver would rather take
function archs.fit(code, device)
  local own, variant = archs.parts(code)
  local target = archs.parts(device)
  if own // 10 == target // 10 and own <= target and (variant ~= "a" or own == target) then
    return own + (variant == "a" and 0.6 or variant == "f" and 0.3 or 0)
  end
end

---@param device string
---@return table<integer, true> numbers of the architectures whose code it may run
function archs.runnable(device)
  local numbers, target = {}, archs.parts(device)
  for number = target // 10 * 10, target do
    numbers[number] = true
  end
  return numbers
end

---@param arch string?
---@return occlua.Device? capability if the table has it
function archs.device(arch)
  return arch and problem.try(devices.resolve, "sm_" .. archs.parts(arch)) or nil
end

return archs
