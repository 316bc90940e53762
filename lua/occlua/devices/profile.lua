-- Profiles: devices in Lua or JSON files, which are read as data.
local fields = require "occlua.devices.fields"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local sandbox = require "occlua.native.sandbox"
local scripts = require "occlua.base.scripts"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local profile = {}

local LARGEST_FILE = 1 << 20

---@class occlua.Definition
---@field place string where it stands, for messages
---@field given table

---@param path string
---@return any
local function evaluate(path)
  local text = scripts.read(path, LARGEST_FILE)
  if paths.extension_of(path) == "json" or text:find "^%s*[{[]" then
    return (json.decode(text, path))
  end
  local value, wrong = sandbox.run(text, "=profile")
  if wrong then
    wrong = wrong:gsub("C stack overflow", "it is nested more than 190 deep")
    local line, words = wrong:match "^profile(:%d+): (.*)"
    local barred = wrong:find "nil value %([gfm]" and " (a profile is data, and sees only a few functions)" or ""
    problem.raise("%s%s: %s%s", path, line or "", words or wrong, barred)
  end
  return value
end

---@param path string
---@return occlua.Definition[]
function profile.read(path)
  local value = evaluate(path)
  if type(value) ~= "table" or next(value) == nil then
    problem.raise("%s: a profile returns a device or a list of devices, but this gives %s", path, values.show(value))
  elseif not lists.is_list(value) then
    value.name = value.name or paths.name_of(path):gsub("%.%a+$", "")
    return { { place = path, given = value } }
  end
  local definitions = {}
  for i, given in ipairs(value) do
    definitions[i] = { place = ("%s: device %d"):format(path, i), given = given }
    if type(given) ~= "table" or type(given.name) ~= "string" then
      problem.raise("%s: expected a table with a name, got %s", definitions[i].place, values.show(given))
    end
  end
  return definitions
end

---@return string[] paths of the profiles in the folders of OCCLUA_PROFILES
function profile.installed()
  local candidates = {}
  for folder in (os.getenv "OCCLUA_PROFILES" or ""):gmatch "[^:]+" do
    local names, wrong = system.list(folder)
    if not names then
      problem.warn("OCCLUA_PROFILES: can't read the folder %s: %s", folder, wrong)
    end
    table.sort(names or {})
    for _, name in ipairs(names or {}) do
      local extension = paths.extension_of(name)
      if (extension == "lua" or extension == "json") and not name:find "^%." then
        candidates[#candidates + 1] = paths.join(folder, name)
      end
    end
  end
  return candidates
end

---A profile that holds all of a device, and so needs no base.
---@param device occlua.Device
---@param format "lua"|"json"
---@return string
function profile.write(device, format)
  local lines = tables.map(fields.names, function(key)
    -- A profile can't take a capability's name.
    local value = key == "name" and device.name == device.cc and "copy of " .. device.name or device[key]
    if value == nil then
      return nil
    elseif format == "json" then
      return ('  "%s": %s'):format(key, json.encode(value))
    end
    local text = type(value) == "string" and ("%q"):format(value) or json.encode(value):gsub("^%[(.*)%]$", "{%1}")
    return ("  %s = %s"):format(key, text)
  end)
  return (format == "json" and "{\n%s\n}\n" or "return {\n%s,\n}\n"):format(table.concat(lines, ",\n"))
end

return profile
