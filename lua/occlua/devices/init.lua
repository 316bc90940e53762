-- Finds a device by whatever people call it, and keeps those that they define.
local builtin = require "occlua.devices.builtin"
local fields = require "occlua.devices.fields"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local object = require "occlua.devices.object"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local devices = {}

---@alias occlua.DeviceRef string|number|table

---A user's device. Profiles may name each other as bases, so each is built when first needed.
---@class occlua.Defined: occlua.Definition
---@field device occlua.Device?
---@field building boolean?

---@type table<string, occlua.Defined> by the key of its name
local defined = {}
---@type table<any, occlua.Device> built-in devices, so that each is one object
local made = {}
---@type table<string|number, occlua.Device>
local found = {}
---@type table<string, true> the profiles that are being built
local loading = {}
local installed_are_read = false

local LONGEST_NAME = 4096 -- as of a path

---@param reference any
---@return string? cc
---@return string? suffix "a" or "f", for code that is specific to an architecture or family
local function as_capability(reference)
  local text = math.type(reference) and ("%.15g"):format(reference) or tostring(reference):lower()
  local major, minor, suffix = text:match "^(%d%d?)[.,](%d)0?([af]?)$"
  if not major then
    major, minor, suffix = text:gsub("^compute", "sm"):match "^sm[_-]?(%d%d?)(%d)([af]?)$"
  end
  if not major then
    major, minor, suffix = text:match "^%d%d?$", "0", ""
  end
  return major and major .. "." .. minor, suffix
end

---@param cc string
---@param suffix string
---@return occlua.Device
local function capability(cc, suffix)
  local record = builtin.capabilities[cc]
  made[cc .. suffix] = made[cc .. suffix] or object.new(maps.merge(record, { arch = record.arch .. suffix }))
  return made[cc .. suffix]
end

---@param entry occlua.Product
---@return occlua.Device
local function product(entry)
  made[entry] = made[entry] or object.new(maps.merge(builtin.capabilities[entry.own.cc], entry.own))
  return made[entry]
end

---Builds a device without giving it a place among the known ones.
---@param place string
---@param given table its fields, and perhaps a base
---@return occlua.Device
function devices.build(place, given)
  local own, base = maps.merge(given), nil
  if given.base ~= nil then
    own.base, base = nil, maps.merge(problem.within(place .. ": base", devices.resolve, given.base))
  end
  own.name = own.name or (base and base.name .. " (changed)" or "custom")
  return object.new(fields.complete(place, own, base))
end

---@param entry occlua.Defined
---@return occlua.Device
local function built(entry)
  if not entry.device then
    entry.building = true
    local _ <close> = scope.on_close(function() entry.building = false end)
    entry.device = devices.build(entry.place, entry.given)
  end
  return entry.device
end

---@param entry occlua.Defined
local function register(entry)
  local name = options.value(entry.place .. ": name", values.word, entry.given.name)
  if builtin.capabilities[as_capability(name)] or name:lower():find "^gpu:" then
    problem.raise("%s: name: '%s' already means a device; choose another", entry.place, name)
  end
  defined[builtin.key(name)], found = entry, {}
end

local function read_installed()
  if not installed_are_read and os.getenv "OCCLUA_PROFILES" then
    local profile = require "occlua.devices.profile"
    local paths = profile.installed()
    for i = #paths, 1, -1 do -- so that the first folder wins, as in PATH
      for _, definition in ipairs(profile.read(paths[i])) do
        register(definition --[[@as occlua.Defined]])
      end
    end
  end
  installed_are_read = true
end

---Defines the devices of a profile.
---@param path string
---@return occlua.Device[]
function devices.load(path)
  read_installed()
  local definitions = require("occlua.devices.profile").read(options.value("occ.profile", values.word, path))
  local whole = require("occlua.native.system").realpath(path) or path
  if loading[whole] then
    problem.raise("%s is its own base", path)
  end
  loading[whole] = true
  local _ <close> = scope.on_close(function() loading[whole] = nil end)
  local before = maps.merge(defined)
  local loaded, wrong = problem.try(function()
    tables.map(definitions, register)
    return tables.map(definitions, built)
  end)
  if not loaded then
    defined, found = before, {}
    problem.raise("%s", wrong)
  end
  return loaded
end

---@param path string
---@return occlua.Device
local function only_device_in(path)
  local loaded = devices.load(path)
  if #loaded > 1 then
    problem.raise("%s holds %d devices (%s); load it with --profile or occ.profile, and name one",
      path, #loaded, table.concat(tables.map(loaded, tostring), ", "))
  end
  return loaded[1]
end

---@param name string
local function refuse(name)
  local spelled, keys = {}, {}
  local function offer(spelling, shown)
    keys[#keys + 1], spelled[builtin.key(spelling)] = builtin.key(spelling), shown
  end
  for _, key in ipairs(maps.keys(defined)) do
    offer(key, defined[key].given.name)
  end
  for _, entry in ipairs(builtin.products()) do
    for _, spelling in ipairs(entry.spellings) do
      offer(spelling, entry.own.name)
    end
  end
  local near = tables.map(require("occlua.base.suggest").nearest(builtin.key(name), keys), function(key)
    return spelled[key]
  end)
  if name:find "^[%d.]+$" and builtin.capabilities[as_capability("sm_" .. name)] then
    near = { (as_capability("sm_" .. name)) }
  elseif as_capability(name) then
    local known = tables.map(builtin.capabilities, function(record) return record.cc end)
    problem.raise("unknown device '%s'; the known compute capabilities are %s", name, table.concat(known, " "))
  end
  local first, shown = lists.positions(near), {}
  for i, spelling in ipairs(near) do
    shown[#shown + 1] = first[spelling] == i and #shown < 3 and "'" .. spelling .. "'" or nil
  end
  problem.raise("unknown device '%s'; %s'occlua devices' lists them all", name,
    #shown > 0 and "did you mean " .. table.concat(shown, " or ") .. "? " or "")
end

---@param name string|number
---@return occlua.Device
local function find(name)
  local cc, suffix = as_capability(name)
  if cc and builtin.capabilities[cc] then
    return capability(cc, suffix --[[@as string]])
  end
  read_installed()
  local key = builtin.key(tostring(name))
  local own, entry = defined[key] or cc and defined[builtin.key(cc)], builtin.products()[key]
  if own and not own.building then
    return built(own)
  elseif own and not entry then
    problem.raise("'%s' is its own base", name)
  end
  return entry and product(entry) or refuse(tostring(name)) --[[@as occlua.Device]]
end

---@return occlua.Device? device that of the selected local GPU; nil on a machine with none
function devices.local_device()
  local gpu = require("occlua.gpu").like()
  return gpu and gpu.device
end

---A device by its name, capability, profile or fields.
---@param reference occlua.DeviceRef? nil is the selected local GPU
---@return occlua.Device
function devices.resolve(reference)
  local device = found[reference] or object.is_device(reference) and reference
  if device then
    return device --[[@as occlua.Device]]
  elseif reference == nil then
    return require("occlua.gpu").default_device()
  elseif type(reference) == "table" then
    local gpu = package.loaded["occlua.gpu"]
    return gpu and gpu.is_gpu(reference) and reference.device or devices.build("device", reference)
  elseif not (values.word(reference) and #reference <= LONGEST_NAME) and not values.number(reference) then
    problem.raise('expected a device such as "8.6", "h100" or "gpu:0", got %s', values.show(reference))
  end
  local text = tostring(reference):match "^%s*(.-)%s*$"
  local index = text:lower():match "^gpu:(%d+)$"
  if index then
    device = require("occlua.gpu").open(tonumber(index)).device
  elseif text:lower():find "%.lua$" or text:lower():find "%.json$" or text:find "^%.?%.?/" then
    return only_device_in(text)
  else
    device = find(text)
  end
  found[reference] = device
  return device
end

---@param reference occlua.DeviceRef?
---@param clusters any whether it will be asked about clusters
---@return any engine an occlua.native.engine
function devices.engine(reference, clusters)
  return object.engine(devices.resolve(reference), clusters)
end

---The quick way, for a device that was found before.
---@param reference any
---@return any? engine
function devices.known_engine(reference)
  local device = found[reference] or object.is_device(reference) and reference
  return device and object.engine(device)
end

---Adds a device, which later calls can name. It replaces an earlier one of that name.
---@param given table its fields, with `name`, and `base` for those that it leaves out
---@return occlua.Device
function devices.define(given)
  options.value("occ.define", values.table, given)
  if given.name == nil then
    problem.raise "occ.define: name is required"
  end
  read_installed()
  local entry = { place = "occ.define", given = { name = given.name }, device = devices.build("occ.define", given) }
  register(entry)
  return entry.device
end

local KINDS = { "capability", "product", "profile" }

---The known devices.
---@param kind "capability"|"product"|"profile"|nil all three by default
---@return occlua.Device[]
function devices.list(kind)
  if kind == nil then
    return lists.concat(table.unpack(tables.map(KINDS, devices.list)))
  elseif options.value("occ.devices", values.one_of(KINDS), kind) == "capability" then
    return tables.map(builtin.capabilities, function(record) return capability(record.cc, "") end)
  elseif kind == "product" then
    return tables.map(builtin.products(), product)
  end
  read_installed()
  return tables.map(maps.keys(defined), function(key) return built(defined[key]) end)
end

return devices
