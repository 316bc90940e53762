-- The reports of inspect and diff.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local page = require "occlua.report.page"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local kernels = {}

local CHECKS = { title = values.string, device = values.any }
local BANDS = 8

---@param report occlua.Page
---@param device occlua.DeviceRef?
---@return occlua.Page report
local function finish(report, device)
  return report:provenance():text(
    ("Nothing was run: occupancy is predicted for %s. "):format(
      device and devices.resolve(device).name or "each kernel's own architecture"
    ) .. "The card, driver and compiler are those of the machine that read the files.",
    "quiet"
  )
end

---@param t occlua.Table
---@param words string
---@return integer kernels whose flags hold them
local function flagged(t, words)
  local total = 0
  for flags, count in pairs(t:counts "flags") do
    total = total + (flags:find(words, 1, true) and count or 0)
  end
  return total
end

---@param report occlua.Page
---@param t occlua.Table
local function add_distributions(report, t)
  local bands, limiters = {}, {}
  for band = 1, BANDS do
    bands[band] = { occupancy = band / BANDS, kernels = 0 }
  end
  for occupancy, count in pairs(t:counts "occupancy") do
    local band = bands[math.max(1, math.ceil(occupancy * BANDS))]
    band.kernels = band.kernels + count
  end
  for limiter, count in pairs(t:counts "limited_by") do
    for resource in limiter:gmatch "[^+]+" do
      limiters[resource] = (limiters[resource] or 0) + count
    end
  end
  local rows = tables.map(
    maps.keys(limiters),
    function(name) return { limited_by = name, kernels = limiters[name] } end
  )
  local bars = { y = "kernels", kind = "bars", height = 230 }
  report:plot(
    Table.of_rows(bands),
    maps.merge(bars, { x = "occupancy", title = "Occupancy, rounded up to an eighth" })
  )
  report:plot(
    Table.of_rows(rows),
    maps.merge(bars, { x = "limited_by", title = "What limits them, ties included" })
  )
end

---@param t occlua.Table from occ.inspect
---@param given { title: string?, device: occlua.DeviceRef? }? the device that it was asked about
---@return occlua.Page
function kernels.inspect(t, given)
  local checked = options.read("occ.report.inspect", CHECKS, given)
  if not Table.is_table(t) or not lists.positions(t.columns).registers_to_next then
    problem.raise("occ.report.inspect: expected the result of occ.inspect, got %s", values.show(t))
  end
  local read = tables.map(t:distinct "file", function(path) return path == "-" and "a log" or paths.name_of(path) end)
  local archs = lists.least(t:distinct "arch", #t, function(arch) return tonumber(arch:match "%d+") or 0, arch end)
  local report = page.new {
    title = checked.title or ("Kernels of %s"):format(#read > 3 and #read .. " files" or table.concat(read, ", ")),
    subtitle = table.concat(archs, ", "),
  }
  local spilling = flagged(t, "spills")
  report:figures {
    { "Kernels", text.grouped(#t) },
    { "With spills", text.grouped(spilling), tone = spilling > 0 and "bad" or nil },
    { "Would gain a block with up to 4 fewer registers", text.grouped(flagged(t, "near")) },
  }
  if #t >= BANDS and t:extent "occupancy" then
    add_distributions(report, t)
  end
  return finish(report:table(t, { search = true }), checked.device)
end

---@param changes occlua.Table from occ.diff
---@param counts table<string, integer> its second result
---@param given { title: string?, device: occlua.DeviceRef? }?
---@return occlua.Page
function kernels.diff(changes, counts, given)
  local checked = options.read("occ.report.diff", CHECKS, given)
  if not Table.is_table(changes) or type(counts) ~= "table" or not counts.regressions then
    problem.raise "occ.report.diff: expected the two results of occ.diff"
  end
  for _, key in ipairs { "regressions", "changed", "added", "removed", "unchanged" } do
    options.value("occ.report.diff: " .. key, values.count, counts[key])
  end
  local report = page.new { title = "What changed in the kernels", subtitle = checked.title }
  report:figures {
    { "Regressions", text.grouped(counts.regressions), tone = counts.regressions > 0 and "bad" or "good" },
    { "Changed", text.grouped(counts.changed) },
    { "Added", text.grouped(counts.added) },
    { "Removed", text.grouped(counts.removed) },
    { "Unchanged", text.grouped(counts.unchanged) },
  }
  if counts.changed + counts.unchanged == 0 then
    report:text("The two have no kernel and architecture in common, so nothing was compared.", "bad")
  end
  return finish(
    #changes > 0 and report:table(changes, { search = true }) or report:text "Nothing changed.",
    checked.device
  )
end

return kernels
