-- occlua bench
local bench = require "occlua.bench"
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local suite = require "occlua.bench.suite"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local command = {}

local MOST_FAILURES = 20
local SHOWN =
  { "variant", "grid", "block", "status", "time_us", "host_us", "runs_per_s", "gbps", "gflops", "share_of_peak" }

---"128", "64,128,256" or "132:1320:132".
---@type occlua.Check
local function counts(given)
  local first, last, step = tostring(given):match "^(%d+):(%d+):(%d+)$"
  local list = first and problem.try(require("occlua").range, tonumber(first), tonumber(last), tonumber(step)) or {}
  for word in (first and "" or tostring(given)):gmatch "[^,]+" do
    list[#list + 1] = tonumber(word) or word
  end
  if #list == 0 or not values.list_of(values.positive)(list) then
    return values.expected("counts, as in 128 or 64,128 or 132:1320:132", given)
  end
  return list
end

command.spec = {
  name = "occlua bench",
  summary = "Run, check, time or sweep the bundled kernels\n\nBenchmarks:\n" .. table.concat(
    tables.map(suite, function(about) return ("   %-18s %s"):format(about.name, about.summary) end),
    "\n"
  ),
  example = "occlua bench mandelbrot --mode bruteforce --set type=f16",
  { "names", "the benchmarks to run; all by default", count = "*", value = "NAME" },
  {
    "--mode",
    "use runs once, test checks every launch, benchmark times, and bruteforce times grid by block",
    choices = bench.MODES,
    value = "MODE",
    default = "benchmark",
  },
  { "--set", "set a parameter, as in type=f64 or size=1000,2000", value = "NAME=VALUES", count = "*" },
  { "--block", "block sizes: 128, or 64,128, or first:last:step", value = "LIST", check = counts },
  { "--grid", "grid sizes, likewise", value = "LIST", check = counts },
  { "--output", "where images and CSV files go", value = "FOLDER", default = "." },
  { "--kernels", "take a .cu file from this folder, where it has one", value = "FOLDER" },
  { "--gpu", "the GPU's index", value = "N", check = values.count },
  "format",
  "html",
}

---@param words string[]?
---@return table<string, any[]>
local function read_set(words)
  local set = {}
  for _, word in ipairs(words or {}) do
    local name, list = word:match "^([^=]+)=(.+)$"
    set[name or problem.usage("--set: expected NAME=VALUE, got '%s'", word)] = {}
    for value in list:gmatch "[^,]+" do
      table.insert(set[name], tonumber(value) or value)
    end
  end
  return set
end

---@param outcome occlua.BenchOutcome
---@param out occlua.Output
local function show(outcome, out)
  local t = outcome.rows
  local statuses, troubled = t:counts "status", t:where(function(row) return row.status ~= "pass" end):sort "status"
  out:say(
    "%s on %s: %d passed, %d failed, %d skipped",
    outcome.name,
    t[1].card,
    statuses.pass or 0,
    statuses.fail or 0,
    statuses.skipped or 0
  )
  if outcome.best then
    t:plot {
      x = "block",
      y = "grid",
      value = "runs_per_s",
      mark = { outcome.best.block, outcome.best.grid },
      to = out.aside,
    }
  elseif outcome.mode ~= "test" and out.format == "table" then
    local rows = tables.map(
      lists.concat(t),
      function(row)
        return maps.merge(
          row,
          { share_of_peak = row.share_of_peak and math.floor(1e3 * row.share_of_peak + 0.5) / 1e3 }
        )
      end
    )
    local shown = lists.filter(SHOWN, function(name) return #t:distinct(name) > 0 end)
    out.aside:write(require("occlua").table(rows, shown):format())
  end
  for row in t:where(function(row) return outcome.mode == "use" and row.result end):rows() do
    out:say("result: %.15g", row.result)
  end
  local kinds = require("occlua.results.summary").failures(troubled, { "variant", "grid", "block" })
  for _, kind in ipairs(table.move(kinds, 1, MOST_FAILURES, 1, {})) do
    out:say(
      "  %d %s, such as %s: %s",
      kind.rows,
      kind.status == "fail" and "failed" or kind.status,
      kind.example,
      kind.message
    )
  end
  for _, note in ipairs(outcome.notes) do
    out:say("%s", note)
  end
end

---@param given table
---@param out occlua.Output
---@return integer status
function command.run(given, out)
  local chosen, set, rows, outcomes =
    given.names and tables.map(given.names, bench.find) or suite, read_set(given.set), {}, {}
  for i, about in ipairs(chosen) do
    local settings =
      maps.merge(maps.pick(given, { "mode", "block", "grid", "gpu", "kernels" }), { set = set, progress = true })
    outcomes[i] = select(2, bench.run(about.name, settings))
    out.aside:write(i > 1 and "\n" or "")
    show(outcomes[i], out)
    for _, name in ipairs(maps.keys(outcomes[i].files)) do
      files.make_folder(given.output)
      files.write(paths.join(given.output, name), outcomes[i].files[name])
      out:say("Wrote %s", paths.join(given.output, name))
    end
    rows = lists.concat(rows, outcomes[i].rows)
  end
  local all = require("occlua.bench.modes").table(rows)
  if out.format ~= "table" then
    out:result(all)
  end
  if given.html then
    require("occlua").report.bench(outcomes):save(given.html)
  end
  return all:counts "status".fail and 1 or 0
end

return command
