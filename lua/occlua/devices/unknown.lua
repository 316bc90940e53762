-- What to say of a name that means no device.
local builtin = require "occlua.devices.builtin"
local lists = require "occlua.base.lists"
local suggest = require "occlua.base.suggest"

local unknown = {}

local MOST_SUGGESTED = 3

---@param name string
---@param defined_names string[]
---@return string[] names of the devices with a spelling that is like it, nearest first and each once
local function similar_devices(name, defined_names)
  local keys, device_names = {}, {}
  local function add(spelling, device_name)
    local key = builtin.key(spelling)
    table.insert(keys, key)
    device_names[key] = device_name
  end
  for _, defined_name in ipairs(defined_names) do
    add(defined_name, defined_name)
  end
  for _, product in ipairs(builtin.products()) do
    for _, spelling in ipairs(product.spellings) do
      add(spelling, product.own.name)
    end
  end

  local similar = {}
  for _, key in ipairs(suggest.nearest(builtin.key(name), keys)) do
    if not lists.contains(similar, device_names[key]) then
      table.insert(similar, device_names[key])
    end
  end
  return similar
end

---@param name string
---@return string? cc the known capability that it is without its dot, as "86" is "8.6"
local function undotted_capability(name)
  local cc = builtin.parse_capability("sm_" .. name)
  if name:find "^%d+$" and builtin.capabilities[cc] then
    return cc
  end
  return nil
end

---@param suggestions string[]
---@return string
local function advice_with(suggestions)
  local advice = "'occlua devices' lists them all"
  if #suggestions == 0 then
    return advice
  end
  return ("did you mean '%s'? %s"):format(table.concat(suggestions, "' or '"), advice)
end

---@param name string
---@param defined_names string[] of the user's own devices
---@return string advice for the end of the message
function unknown.advice(name, defined_names)
  local meant_cc = undotted_capability(name)
  if meant_cc then
    return advice_with { meant_cc }
  elseif builtin.parse_capability(name) then
    local known = lists.map(builtin.capabilities, function(capability) return capability.cc end)
    return "the known compute capabilities are " .. table.concat(known, " ")
  end
  return advice_with(lists.first(similar_devices(name, defined_names), MOST_SUGGESTED))
end

return unknown
