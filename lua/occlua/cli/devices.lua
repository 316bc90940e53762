-- occlua devices: lists the devices, shows all the limits of one, or exports one as a profile.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local fields = require "occlua.devices.fields"
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"

local command = {}

command.spec = {
  name = "occlua devices",
  summary = "The known devices and the local GPUs, or all the limits of one",
  example = "occlua devices gpu:0 --export > my-card.lua",
  { "name", "the device to show", count = "?" },
  { "--export", "write the device as a profile: Lua, or JSON with --format json", switch = true },
  { "-o --output", "write the profile to this .lua or .json file", value = "FILE" },
  "profile",
  "format",
}

---One kind of device in the list.
---@class occlua.DeviceSection
---@field kind "capability"|"product"|"profile"|"gpu"
---@field title string
---@field shown string[] the columns for a terminal

---@type occlua.DeviceSection[]
local SECTIONS = {
  {
    kind = "capability",
    title = "Compute capabilities",
    shown = { "cc", "architecture", "max_threads_per_sm", "max_blocks_per_sm", "registers_per_sm", "smem_per_sm" },
  },
  {
    kind = "product",
    title = "Products",
    shown = { "name", "cc", "sm_count", "memory_gb", "bandwidth_gbps", "l2_mib" },
  },
  {
    kind = "profile",
    title = "Profiles",
    shown = { "name", "cc", "sm_count", "max_threads_per_sm", "registers_per_sm", "smem_per_sm" },
  },
  {
    kind = "gpu",
    title = "Local GPUs",
    shown = { "device", "name", "cc", "sm_count", "memory_gb", "bandwidth_gbps", "l2_mib" },
  },
}

-- The fields whose lists are the sides of a shape.
local IS_SHAPE = { max_block = true, max_grid = true }

---@param device occlua.Device
---@param keys string[]
---@return table<string, any> row with lists as text
local function row_of(device, keys)
  local row = maps.pick(device, keys)
  for key, value in pairs(row) do
    if type(value) == "table" then
      row[key] = table.concat(value, IS_SHAPE[key] and "x" or " ")
    end
  end
  return row
end

---@param kind string
---@param keys string[] only these fields are read, as a local GPU's `sm_groups` cost a CUDA context
---@return table<string, any>[] rows that also have `kind`, and as `device` what the user would call it
local function rows_of_kind(kind, keys)
  local function row_for(device, reference)
    return maps.merge(row_of(device, keys), { kind = kind, device = reference })
  end
  if kind == "gpu" then
    return lists.map(occ.gpus(), function(gpu) return row_for(gpu.device, "gpu:" .. gpu.index) end)
  end
  return lists.map(devices.list(kind), function(device) return row_for(device, device.name) end)
end

---A short table for each kind of device.
---@param out occlua.Output
local function list_for_terminal(out)
  for _, section in ipairs(SECTIONS) do
    local rows = rows_of_kind(section.kind, section.shown)
    if #rows > 0 then
      print(section.title .. "\n" .. Table.of_rows(rows, section.shown):format())
    elseif section.kind == "gpu" then
      local _, why = require("occlua.gpu").count() -- required only here, for start-up time
      out:say("There is no local GPU: %s.", why)
    end
  end
end

---One table, with every field of every device.
---@param out occlua.Output
local function list_in_full(out)
  local rows = {}
  for _, section in ipairs(SECTIONS) do
    lists.append(rows, rows_of_kind(section.kind, fields.names))
  end
  out:result(Table.of_rows(rows, lists.concat({ "kind", "device" }, fields.names)))
end

---@param device occlua.Device
---@param out occlua.Output
local function show(device, out)
  if out.format == "json" then
    out:result(maps.copy(device), fields.names)
    return
  end
  local row = row_of(device, fields.names)
  if out.format ~= "table" then
    out:result(row, fields.names)
    return
  end
  for _, key in ipairs(fields.names) do
    if row[key] ~= nil then
      io.stdout:write(("%-28s %s\n"):format(key, row[key]))
    end
  end
end

---@param device occlua.Device
---@param path string? by default it goes to standard output
---@param out occlua.Output
local function export(device, path, out)
  local language = out.format == "json" and "json" or "lua"
  if path then
    language = paths.extension_of(path)
  end
  if out.format == "csv" or out.format == "md" or (language ~= "lua" and language ~= "json") then
    problem.usage "a profile is Lua or JSON: use --format json, or a file that ends in .lua or .json"
  end
  local profile = require("occlua.devices.profile").write(device, language) -- required only here, for start-up time
  if path then
    files.write(path, profile)
  else
    io.stdout:write(profile)
  end
end

---@param arguments { name: string?, export: boolean?, output: string? }
---@param out occlua.Output
function command.run(arguments, out)
  if arguments.export or arguments.output then
    export(devices.resolve(arguments.name), arguments.output, out)
  elseif arguments.name then
    show(devices.resolve(arguments.name), out)
  elseif out.format == "table" then
    list_for_terminal(out)
  else
    list_in_full(out)
  end
end

return command
