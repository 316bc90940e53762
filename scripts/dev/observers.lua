-- The counters against Nsight Compute's, how closely the energy repeats, and whether observing moves the time.
-- It needs a GPU and ncu: occlua scripts/dev/observers.lua [ROUNDS]
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"

local ELEMENTS = 1 << 27
local STREAM = {
  source = [[
    __global__ void stream(float4 *y, const float4 *x) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      y[i] = x[i];
    }]],
  kernel = "stream",
  launch = { block = 256, grid = ELEMENTS // 4 // 256 },
  args = { occ.zeros("f32", ELEMENTS), occ.random("f32", ELEMENTS) },
}

local CASES = {
  { name = "hermite", plan = "occlua:kernels/hermite.lua", p = { max_registers = 96 } }, -- so that it spills
  { name = "sgemm", plan = "occlua:kernels/sgemm.lua" },
  { name = "conv2d", plan = "occlua:kernels/conv2d.lua" },
  { name = "stream", plan = STREAM },
}

local LOCAL_SECTORS = "l1tex__t_sectors_pipe_lsu_mem_local_op_%s.sum"
local METRICS = {
  achieved_occupancy = "sm__warps_active.avg.pct_of_peak_sustained_active",
  issue_active = "smsp__issue_active.avg.pct_of_peak_sustained_active",
  dram_share = "dram__throughput.avg.pct_of_peak_sustained_elapsed",
  loads = LOCAL_SECTORS:format "ld",
  stores = LOCAL_SECTORS:format "st",
}

---Runs each case twice and no more, as ncu's child. The second run has warm caches.
local function run_for_ncu()
  for _, case in ipairs(CASES) do
    local plan = occ.plan(case.plan)
    local p = require("occlua.plan.space").complete(plan, case.p)
    occ.run(maps.merge(maps.without(plan, { "check" }), { setup = { {} } }), p, { time = false })
  end
end

---@return table<string, table<string, number>> values by kernel and metric, of the last launch
local function ask_ncu()
  local scratch <close> = files.scratch()
  local log, names = scratch.path .. "/ncu.csv", lists.map(CASES, function(case) return case.name end)
  local metrics = lists.map(maps.keys(METRICS), function(column) return METRICS[column] end)
  assert(shell.run {
    "ncu", "--clock-control", "none", "--cache-control", "none", "--csv", "--print-units", "base", "--log-file", log,
    "--kernel-name", "regex:" .. table.concat(names, "|"), "--metrics", table.concat(metrics, ","),
    system.realpath "/proc/self/exe", arg[0], "under-ncu",
  } == 0, "ncu failed")
  local values = maps.memo(function() return {} end)
  for line in io.lines(log) do
    local name = lists.find(names, function(each) return line:find('"[%w ]-' .. each .. '[("<]') end)
    local metric, value = line:match '"([%w_.]+__[%w_.]+)","[^"]*","([%d,.]+)"'
    if name and metric then
      values[name][metric] = tonumber((value:gsub(",", "")))
    end
  end
  return values
end

---@param rows table<string, table>
local function compare_with_ncu(rows)
  local theirs = ask_ncu()
  for _, case in ipairs(CASES) do
    local values = theirs[case.name]
    assert(next(values), "ncu gave no counters for " .. case.name)
    local expected = { local_bytes = 32 * (values[METRICS.loads] + values[METRICS.stores]) }
    for _, column in ipairs { "achieved_occupancy", "issue_active", "dram_share" } do
      expected[column] = values[METRICS[column]] / 100
    end
    for _, column in ipairs(maps.keys(expected)) do
      local ours = rows[case.name][column]
      local difference = ours == expected[column] and 0 or 100 * (ours / expected[column] - 1)
      print(("%-8s %-18s %.5g, ncu %.5g: %+.2f%%"):format(case.name, column, ours, expected[column], difference))
    end
  end
end

---One run has a case several times over, so that each row is timed right after another was observed.
---@param case table
---@param rounds integer
---@return table row
local function observe_repeatedly(case, rounds)
  local plan = maps.merge(occ.plan(case.plan), { finish = function() end, sizes = {} }) -- so that no row is shared
  local configurations = {}
  for round = 1, rounds do
    configurations[round] = maps.merge(case.p, { round = round })
  end
  local options = { configurations = configurations, cutoff = false, finals = false, observe = "counters,energy" }
  local t = occ.tune(plan, options):sort "elapsed_s"
  local least, most = t:extent "energy_mj"
  local span = 100 * (most / least - 1)
  print(("%s, whose energy spans %.1f%%; nothing was observed before its first time"):format(case.name, span))
  print(t:select("time_us", "energy_mj", "power_w"))
  return t[1]
end

if arg[1] == "under-ncu" then
  return run_for_ncu()
end
print(occ.gpu().name)
local rows = {}
for _, case in ipairs(CASES) do
  rows[case.name] = observe_repeatedly(case, tonumber(arg[1]) or 5)
end
compare_with_ncu(rows)
