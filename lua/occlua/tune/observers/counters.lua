-- Gives achieved_occupancy, issue_active, dram_share and local_bytes, from the hardware's counters. They cover the
-- timed steps alone. CUPTI holds the counters only during one measurement, so no later time is taken under them.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.profile"
local profiling = require "occlua.gpu.profiling"
local timer = require "occlua.gpu.timer"

local counters = { main_column = "achieved_occupancy" }

local SECTOR_BYTES = 32
local SAMPLES_OF_THE_TIME = 3

-- By Nsight Compute's names. An H100 counts them all in one pass.
local DURATION_NS = "gpu__time_duration.sum"
local WARPS = "sm__warps_active.avg.pct_of_peak_sustained_active"
local ISSUE = "smsp__issue_active.avg.pct_of_peak_sustained_active"
local DRAM = "dram__throughput.avg.pct_of_peak_sustained_elapsed"
local LOCAL_LOADS = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"
local LOCAL_STORES = "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"
local METRICS = { DURATION_NS, WARPS, ISSUE, DRAM, LOCAL_LOADS, LOCAL_STORES }

---@param _ occlua.Plan
---@param settings occlua.TuneOptions
---@return boolean
function counters.is_wanted(_, settings) return lists.contains(settings.observe --[[@as table]], "counters") end

---Opening takes half a second, and so is done once.
---@type table<occlua.Gpu, { session: any?, reason: string? }>
local OPENED = maps.memo(function(gpu)
  local reason = profiling.open()
  if reason then
    return { reason = reason }
  end
  local session, error_name = native.counters(gpu.index, METRICS)
  return { session = session, reason = error_name and profiling.reason_for(error_name) }
end)

---@param session any
---@param workload occlua.Workload
---@param before any[] launches that come first, and aren't counted
---@param runs integer
---@return table<string, number>? values by metric
---@return string? error_name
local function count(session, workload, before, runs)
  local _, error_name = session:begin()
  local is_done = false
  while not error_name and not is_done do
    profiling.run(workload.gpu, before, 1)
    _, error_name = session:start_pass()
    if not error_name then
      profiling.run(workload.gpu, workload.launches, runs)
      is_done, error_name = session:end_pass()
    end
  end
  if error_name then
    return nil, error_name
  end
  return session:finish()
end

---@param reason string
---@return occlua.Cells
local function without_counters(reason) return { warning = "there are no counters: " .. reason } end

---@param workload occlua.Workload
---@param observation occlua.Observation
---@return occlua.Cells
function counters.observe(workload, observation)
  local opened = OPENED[workload.gpu]
  if not opened.session then
    return without_counters(opened.reason)
  end
  local time_us = timer.measure(workload, maps.merge(observation, { samples = SAMPLES_OF_THE_TIME })).time_us
  local before = timer.before_each_run(workload, observation.flush_l2)
  local runs = #before == 0 and timer.runs_for(workload, time_us) or 1
  local values, error_name = count(opened.session, workload, before, runs)
  if not values then
    opened.session:close() -- so that a measurement that failed halfway doesn't keep the counters
    opened.session, opened.reason = nil, profiling.reason_for(error_name --[[@as string]])
    return without_counters(opened.reason)
  end
  local unread = lists.find(METRICS, function(metric) return values[metric] ~= values[metric] end)
  if unread then
    return without_counters("CUPTI gave no value for " .. unread)
  end

  -- The counted range holds the gaps between launches too, in which the memory idles.
  local dram_busy_us = values[DRAM] / 100 * values[DURATION_NS] / 1000
  return {
    achieved_occupancy = values[WARPS] / 100,
    issue_active = values[ISSUE] / 100,
    dram_share = dram_busy_us / (runs * time_us),
    local_bytes = math.floor(SECTOR_BYTES * (values[LOCAL_LOADS] + values[LOCAL_STORES]) / runs + 0.5),
  }
end

return counters
