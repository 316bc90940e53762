-- The report of a trace. Its times were measured and its occupancy is predicted, and it ends by saying so.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local flags = require "occlua.program.listing.flags"
local html = require "occlua.report.html"
local listing = require "occlua.program.listing"
local lists = require "occlua.base.lists"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local page = require "occlua.report.page"
local problem = require "occlua.base.problem"
local provenance = require "occlua.report.provenance"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local trace = {}

---@class occlua.TraceReportOptions
---@field title string?
---@field device occlua.DeviceRef? the one that occupancy was predicted for, if not the traced card

---A kernel with all its shapes together.
---@class occlua.KernelTotal
---@field name string
---@field launches number
---@field total_us number

---@class occlua.TraceTotals
---@field kernels occlua.KernelTotal[] costliest first
---@field launches number
---@field total_us number
---@field flagged_us number of the rows that have a flag

local CHECKS = { title = values.string, device = values.any }
local MOST_BARS = 12
local NAME_WIDTH = 30 -- in the table of launches, where a click shows the rest

-- The other columns are there for a reader who asks for all.
local SHOWN = {
  "name", "launches", "total_us", "share", "time_us", "grid", "block", "registers", "occupancy", "limited_by", "flags",
}

---@param t occlua.Table
---@return occlua.TraceTotals
local function totals_of(t)
  local read_name, read_launches = t:reader "name", t:reader "launches"
  local read_total, read_flags = t:reader "total_us", t:reader "flags"
  local totals = { kernels = {}, launches = 0, total_us = 0, flagged_us = 0 }
  local by_name = {}
  for index = 1, #t do
    local name = tostring(read_name(index))
    local launches = values.count(read_launches(index)) or 0
    local total_us = values.amount(read_total(index)) or 0
    if not by_name[name] then
      by_name[name] = { name = name, launches = 0, total_us = 0 }
      table.insert(totals.kernels, by_name[name])
    end
    for _, sum in ipairs { totals, by_name[name] } do
      sum.launches = sum.launches + launches
      sum.total_us = sum.total_us + total_us
    end
    if read_flags(index) then
      totals.flagged_us = totals.flagged_us + total_us
    end
  end
  totals.kernels = lists.sorted_by(totals.kernels, function(kernel) return -kernel.total_us end)
  return totals
end

---@param totals occlua.TraceTotals
---@return occlua.NamedValue[]
local function figures_of(totals)
  local counts = { { "Kernels", text.grouped(#totals.kernels) }, { "Launches", text.grouped(totals.launches) } }
  if totals.total_us == 0 then
    return counts
  end
  return lists.concat({ { "Time in kernels", text.duration(totals.total_us) } }, counts, {
    { "Time in the costliest kernel", text.percent(totals.kernels[1].total_us / totals.total_us) },
    { "Time in flagged launches", text.percent(totals.flagged_us / totals.total_us) },
  })
end

---@param kernels occlua.KernelTotal[] costliest first
---@return occlua.KernelTotal[] bars the first of them, and then the others as one
local function bars_of(kernels)
  if #kernels <= MOST_BARS then
    return kernels
  end
  local bars = lists.first(kernels, MOST_BARS - 1)
  local others = { name = text.grouped(#kernels - #bars) .. " other kernels", launches = 0, total_us = 0 }
  for i = #bars + 1, #kernels do
    others.launches = others.launches + kernels[i].launches
    others.total_us = others.total_us + kernels[i].total_us
  end
  table.insert(bars, others)
  return bars
end

---The bars lie in the rows of a table, as the axis of a plot has no room for kernels' names.
---@param totals occlua.TraceTotals
---@return string markup
local function time_by_kernel(totals)
  local function row_of(kernel)
    local share = kernel.total_us / totals.total_us
    local cells = {
      ('<td title="%s">%s</td>'):format(html.escape(kernel.name), html.escape(names.brief(kernel.name))),
      ('<td class="bar"><div style="width: %.1f%%"></div></td>'):format(100 * share),
      ('<td class="number">%s</td>'):format(text.percent(share)),
      ('<td class="number">%s</td>'):format(text.duration(kernel.total_us)),
      ('<td class="number">%s</td>'):format(text.grouped(kernel.launches)),
    }
    return "<tr>" .. table.concat(cells) .. "</tr>"
  end
  local rows = table.concat(lists.map(bars_of(totals.kernels), row_of), "\n")
  return (html.asset("trace.html"):gsub("{{(%a+)}}", { rows = rows }))
end

---@param t occlua.Table
---@return occlua.Table view whose look suits a page, and not the terminal that it was made for
local function for_page(t)
  local view = t:select(t.columns)
  view.look = { columns = SHOWN, cells = { name = function(name) return names.shorten(name, NAME_WIDTH) end } }
  return view
end

---@param report occlua.Page
---@param t occlua.Table
local function add_flags(report, t)
  local occurring = flags.occurring(t)
  if #occurring > 0 then
    report:heading "What the flags mean"
    report:facts(lists.map(occurring, function(flag) return { flag.name, flag.meaning } end))
  end
end

---@param report occlua.Page
---@param t occlua.Table
---@param device occlua.Device?
local function add_closing(report, t, device)
  report:provenance(provenance.of_rows { t })
  local predicted_for = "the card that each launch ran on"
  if device then
    predicted_for = device.name .. ", with the registers of the traced code"
  end
  local words = "Times were measured on the traced card, and kernels that overlapped each count in full. "
    .. "Occupancy, waves and flags are predicted for %s."
  report:text(words:format(predicted_for), "quiet")
end

---@param t any
---@return boolean
local function is_trace(t)
  return Table.is_table(t) and lists.all(listing.COLUMNS, function(name) return lists.contains(t.columns, name) end)
end

---@param t occlua.Table from occ.trace
---@param settings occlua.TraceReportOptions?
---@return occlua.Page
function trace.new(t, settings)
  local checked = options.read("occ.report.trace", CHECKS, settings)
  if not is_trace(t) then
    problem.raise("occ.report.trace: expected the result of occ.trace with all its columns, got %s", values.show(t))
  end
  local device
  local subtitles = lists.map(t:distinct "card", tostring)
  if checked.device ~= nil then
    device = devices.resolve(checked.device)
    table.insert(subtitles, "occupancy predicted for " .. device.name)
  end
  local heading = { title = checked.title or "Kernels of a program" }
  if #subtitles > 0 then
    heading.subtitle = table.concat(subtitles, "; ")
  end

  local report = page.new(heading)
  local totals = totals_of(t)
  report:figures(figures_of(totals))
  if totals.total_us > 0 then
    report:heading "Where the time goes"
    report:add(time_by_kernel(totals), { "trace.css" })
  else
    report:text "The trace has no times."
  end
  report:heading "Each kernel and launch shape"
  report:table(for_page(t), { search = true })
  add_flags(report, t)
  add_closing(report, t, device)
  return report
end

return trace
