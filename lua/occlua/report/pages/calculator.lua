-- The calculator as a page: the devices as data, and the scripts that do the rest.
local builtin = require "occlua.devices.builtin"
local devices = require "occlua.devices"
local html = require "occlua.report.html"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local page = require "occlua.report.page"
local palette = require "occlua.report.palette"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local calculator = {}

local ASSETS = {
  "calculator.css",
  "dom.js",
  "engine.js",
  "advice.js",
  "devices.js",
  "inputs.js",
  "ptxas.js",
  "graphs.js",
  "calculator.js",
}
local FIRST_LAUNCH = { block = 256, registers = 40 }
local FIRST_DEVICE = "9.0"

---@param device occlua.Device
---@param kind string
---@return table entry with a product's other names, and only those of its fields that its capability lacks
local function entry_of(device, kind)
  local product = kind == "product" and builtin.products()[builtin.key(device.name)]
  return {
    kind = kind,
    fields = product and product.own or maps.merge(device),
    spellings = product and product.spellings or { device.name },
  }
end

---@param chosen occlua.Device
---@return table[] entries
---@return string name under which the page knows the chosen device
local function catalogue(chosen)
  local entries, known = {}, chosen.name == chosen.cc
  for _, kind in ipairs { "capability", "product", "profile" } do
    for _, device in ipairs(devices.list(kind)) do
      entries[#entries + 1], known = entry_of(device, kind), known or device == chosen
    end
  end
  if known then
    return entries, chosen.name
  end
  local own = entry_of(chosen, "profile") -- a local GPU, or a device that was never given a place
  own.fields.name = chosen.name == "custom" and "own device" or chosen.name
  return lists.concat(entries, { own }), own.fields.name
end

---@param given occlua.Launch? what the page shows until its address says otherwise
---@return occlua.Page
function calculator.new(given)
  local launch = vocabulary.with_kernel(options.read("occ.report.calculator", vocabulary.checks, given))
  local entries, name = catalogue(devices.resolve(launch.device or require("occlua.gpu").list()[1] or FIRST_DEVICE))
  launch.device, launch.kernel = name, nil
  launch.carveout = launch.carveout ~= -1 and launch.carveout or nil
  launch.max_threads = launch.max_threads ~= 0 and launch.max_threads or nil
  local first = maps.merge(not launch.block and FIRST_LAUNCH or nil, launch)
  for key, value in pairs(first) do
    first[key] = tostring(values.label(value))
  end
  local data = json.encode { devices = entries, first = first, heat = palette.HEAT }
  return page
    .new { title = "CUDA occupancy calculator", subtitle = "How many blocks an SM holds, why, and what to change" }
    :add(html.asset "calculator.html" .. html.data(data, "data"), ASSETS)
end

return calculator
