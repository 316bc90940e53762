-- Architectures, as in "sm_90a": which code runs on which device. The tens of an architecture's number are its
-- generation. The variant "a" marks code for that one architecture, and "f" code for its family.
local archs = {}

-- Added to an architecture's number. Each is below 1, so a later architecture always wins.
local VARIANT_BONUS = { a = 0.6, f = 0.3 }

---@param arch string
---@return integer number as 90; 0 if it has none
---@return string variant "a", "f" or ""
function archs.parts(arch)
  local digits, variant = arch:match "(%d+)(%a?)"
  return math.tointeger(tonumber(digits)) or 0, variant or ""
end

---A cubin runs on its own architecture and, unless it is specific to that, on later ones of its generation.
---@param code_arch string
---@param device_arch string
---@return number? fit higher for the code that the driver would rather take; nil if it can't run there
function archs.fit(code_arch, device_arch)
  local code, variant = archs.parts(code_arch)
  local device = archs.parts(device_arch)
  if code // 10 ~= device // 10 or code > device then
    return nil
  end
  if variant == "a" and code ~= device then
    return nil
  end
  return code + (VARIANT_BONUS[variant] or 0)
end

---@param device_arch string
---@return table<integer, true> numbers of the architectures whose code it may run
function archs.runnable(device_arch)
  local device = archs.parts(device_arch)
  local first_of_generation = device // 10 * 10
  local numbers = {}
  for number = first_of_generation, device do
    numbers[number] = true
  end
  return numbers
end

return archs
