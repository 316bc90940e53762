-- occlua devices
local Table = require "occlua.table"
local devices = require "occlua.devices"
local fields = require "occlua.devices.fields"
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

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

local SHOWN = {
  capability = { "cc", "architecture", "max_threads_per_sm", "max_blocks_per_sm", "registers_per_sm", "smem_per_sm" },
  product = { "name", "cc", "sm_count", "memory_gb", "bandwidth_gbps", "l2_mib" },
  profile = { "name", "cc", "sm_count", "max_threads_per_sm", "registers_per_sm", "smem_per_sm" },
  gpu = { "device", "name", "cc", "sm_count", "memory_gb", "bandwidth_gbps", "l2_mib" },
}
local TITLES = { capability = "Compute capabilities", product = "Products", profile = "Profiles", gpu = "Local GPUs" }

---@param device occlua.Device
---@param keys string[]
---@return table row with lists as text
local function row_of(device, keys)
  local row = maps.pick(device, keys)
  for key, value in pairs(row) do
    row[key] = type(value) == "table" and table.concat(value, key:find "^max_" and "x" or " ") or value
  end
  return row
end

---@param out occlua.Output
local function list(out)
  local gpus, all = require "occlua.gpu", {}
  for _, kind in ipairs { "capability", "product", "profile", "gpu" } do
    local rows = tables.map(kind == "gpu" and gpus.list() or devices.list(kind), function(device)
      local row = row_of(device, out.format == "table" and SHOWN[kind] or fields.names)
      return maps.merge(row, { kind = kind, device = kind == "gpu" and "gpu:" .. device.index or device.name })
    end)
    all = lists.concat(all, rows)
    if out.format == "table" and #rows > 0 then
      print(("%s\n%s"):format(TITLES[kind], Table.of_rows(rows, SHOWN[kind]):format()))
    elseif out.format == "table" and kind == "gpu" then
      out:say("There is no local GPU: %s.", select(2, gpus.count()))
    end
  end
  if out.format ~= "table" then
    out:result(Table.of_rows(all, lists.concat({ "kind", "device" }, fields.names)))
  end
end

---@param given table
---@param out occlua.Output
function command.run(given, out)
  if not (given.name or given.export or given.output) then
    return list(out)
  end
  local device = devices.resolve(given.name)
  if given.export or given.output then
    local extension = given.output and paths.extension_of(given.output)
    if out.format == "csv" or out.format == "md" or extension and extension ~= "lua" and extension ~= "json" then
      problem.usage "a profile is Lua or JSON: use --format json, or a file that ends in .lua or .json"
    end
    local profile =
      require("occlua.devices.profile").write(device, extension or out.format == "json" and "json" or "lua")
    if given.output then
      return files.write(given.output, profile)
    end
    io.stdout:write(profile)
  elseif out.format == "table" then
    local row = row_of(device, fields.names)
    for _, key in ipairs(fields.names) do
      io.stdout:write(row[key] ~= nil and ("%-28s %s\n"):format(key, row[key]) or "")
    end
  else
    out:result(out.format == "json" and maps.merge(device) or row_of(device, fields.names), fields.names)
  end
end

return command
