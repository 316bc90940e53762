-- The report of the bundled benchmarks.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local page = require "occlua.report.page"
local provenance = require "occlua.report.provenance"
local scale = require "occlua.report.scale"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local bench = {}

---@class occlua.BenchRun
---@field name string
---@field mode "use"|"test"|"benchmark"|"bruteforce"
---@field rows occlua.Table
---@field images { name: string, png: string }[]?
---@field notes string[]?

local SHOWN = {
  "variant", "grid", "block", "status", "result", "time_us", "runs_per_s", "gbps", "gflops", "share_of_peak",
  "occupancy", "message",
}
local MODES = { use = "one run", test = "tests", benchmark = "performance", bruteforce = "brute force" }

---@param run any
---@return occlua.BenchRun
local function read_run(run)
  return options.read("occ.report.bench", {
    name = values.string,
    mode = values.one_of(maps.keys(MODES)),
    rows = function(value)
      if Table.is_table(value) then
        return value
      end
      return values.expected("a Table", value)
    end,
    images = values.list_of(values.table),
    notes = values.list_of(values.string),
  }, maps.pick(run, { "name", "mode", "rows", "images", "notes" }), { "name", "mode", "rows" })
end

---@param rows occlua.Table
---@return occlua.Table rows with every column that a report reads, whether or not the run gave it
local function complete(rows)
  local is_shown = lists.positions(SHOWN)
  local others = lists.filter(rows.columns, function(name) return not is_shown[name] end)
  return Table.of_rows(rows --[[@as table]], lists.concat(SHOWN, others), { columns = SHOWN })
end

---@param rows occlua.Table
---@return { name: string, rows: occlua.Table }[] variants in the order of their first rows
local function variants_of(rows)
  local list, seen, read = {}, {}, rows:reader "variant"
  for index = 1, #rows do
    local name = read(index) or ""
    if not seen[name] then
      seen[name] = true
      list[#list + 1] = { name = name, rows = rows:where(function(row) return (row.variant or "") == name end) }
    end
  end
  return list
end

---@param rows occlua.Table
---@return table verdict with the count of each status
local function verdict_of(rows)
  local counts = rows:counts "status"
  return {
    status = counts.fail and "fail" or counts.pass and "pass" or "skipped",
    passed = counts.pass or 0,
    failed = counts.fail or 0,
    skipped = counts.skipped or 0,
  }
end

---@param report occlua.Page
---@param rows occlua.Table
local function add_tests(report, rows)
  local verdicts = tables.map(
    variants_of(rows),
    function(variant) return maps.merge(verdict_of(variant.rows), { variant = variant.name }) end
  )
  report:table(Table.of_rows(verdicts, { "variant", "status", "passed", "failed", "skipped" }), { search = false })
  report:table(rows:sort "status", { title = "Every test, failures first" })
end

---@param report occlua.Page
---@param rows occlua.Table
local function add_performance(report, rows)
  report:table(rows)
  local passed = rows:where { status = "pass" }
  local variants = #passed:distinct "variant"
  local rate = lists.filter({ "gbps", "gflops", "runs_per_s" }, function(name) return passed:extent(name) end)[1]
  for _, column in ipairs(variants > 1 and variants <= 64 and { "time_us", rate } or {}) do
    local best = tables.map(variants_of(passed), function(variant)
      return column == "time_us" and variant.rows:min(column) or variant.rows:max(column)
    end)
    if #best > 0 then
      local title = column == "time_us" and "Time: lower is better" or scale.title(column) .. ": higher is better"
      report:plot(Table.of_rows(best), { x = "variant", y = column, kind = "bars", title = title, height = 260 })
    end
  end
end

---@param report occlua.Page
---@param rows occlua.Table
local function add_heat_maps(report, rows)
  local bests = {}
  for _, variant in ipairs(variants_of(rows)) do
    local timed = variant.rows:where(function(row)
      return row.status ~= "fail" and values.number(row.runs_per_s) and row.block and row.grid
    end)
    local best = timed:max "runs_per_s"
    if best then
      bests[#bests + 1] = best
      local title = ("%s: best with grid %s, block %s"):format(variant.name, best.grid, best.block):gsub("^: b", "B")
      local mark = { best.block, best.grid }
      report:plot(timed, { x = "block", y = "grid", value = "runs_per_s", mark = mark, title = title, height = 360 })
    end
  end
  if #bests > 0 then
    report:table(Table.of_rows(bests, SHOWN), { title = "The best launch of each variant", search = false })
  end
  report:table(rows:sort("runs_per_s", "desc"):sort "status", { title = "Every launch" })
end

local PARTS = { use = add_performance, test = add_tests, benchmark = add_performance, bruteforce = add_heat_maps }

---@param given occlua.BenchRun[]
---@return occlua.Page
function bench.new(given)
  local runs = tables.map(options.value("occ.report.bench", values.list_of(values.table), given), read_run)
  local totals, verdicts = { passed = 0, failed = 0, skipped = 0 }, {}
  for i, run in ipairs(runs) do
    run.rows = complete(run.rows)
    verdicts[i] = maps.merge(verdict_of(run.rows), { benchmark = run.name, mode = run.mode })
    for key, count in pairs(totals) do
      totals[key] = count + verdicts[i][key]
    end
  end
  local origin = provenance.of_rows(tables.map(runs, function(run) return run.rows end))
  local report = page.new { title = "Benchmarks", subtitle = origin.card ~= "not recorded" and origin.card or nil }
  report:figures {
    { "Passed", text.grouped(totals.passed), tone = totals.passed > 0 and "good" or nil },
    { "Failed", text.grouped(totals.failed), tone = totals.failed > 0 and "bad" or nil },
    { "Skipped", text.grouped(totals.skipped) },
  }
  if #runs > 1 then
    local columns = { "benchmark", "mode", "status", "passed", "failed", "skipped" }
    report:table(Table.of_rows(verdicts, columns), { search = false })
  end
  for _, run in ipairs(runs) do
    report:heading(("%s: %s"):format(run.name, MODES[run.mode]))
    for _, note in ipairs(run.notes or {}) do
      report:text(note)
    end
    if #run.rows > 0 then
      PARTS[run.mode](report, run.rows)
    end
    for _, image in ipairs(run.images or {}) do
      report:image(maps.pick(image, { "name", "png" }))
    end
  end
  return report:provenance(origin)
end

return bench
