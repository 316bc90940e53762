-- The report of a sweep over register caps.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local page = require "occlua.report.page"
local problem = require "occlua.base.problem"
local provenance = require "occlua.report.provenance"
local results = require "occlua.results"
local values = require "occlua.base.values"

local registers = {}

local CHECKS = { title = values.string, notes = values.list_of(values.string), best = values.table }
local CHARTS = {
  { y = "time_us", title = "Time against registers" },
  { y = "occupancy", title = "Occupancy against registers" },
  { y = "spill_stores", title = "Spills against registers" },
}

---@param t occlua.Table a row for each cap, from occ.tune or, for the model alone, occ.sweep
---@param given { title: string?, notes: string[]?, best: table? }? `best` is the row to mark
---@return occlua.Page
function registers.new(t, given)
  local checked = options.read("occ.report.registers", CHECKS, given)
  local has = Table.is_table(t) and lists.positions(t.columns) or {}
  if not has.registers then
    problem.raise("occ.report.registers: expected a Table with the column registers, got %s", values.show(t))
  end
  local report = page.new { title = "Registers, occupancy and time", subtitle = checked.title }
  for _, note in ipairs(checked.notes or {}) do
    report:text(note)
  end
  local usable = t:where(function(row) return not row.status or results.is_sound(row) end)
  for _, chart in ipairs(CHARTS) do
    local best = checked.best or {}
    if has[chart.y] and usable:extent(chart.y, 0) then
      local mark = best.registers and best[chart.y] and { best.registers, best[chart.y] }
      report:plot(usable, maps.merge(chart, { x = "registers", kind = "line", mark = mark }))
    end
  end
  return report:table(t, { search = false }):provenance(provenance.of_rows { t })
end

return registers
