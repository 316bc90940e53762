-- Which instructions a workload's warps are at, and what they wait for, by PC sampling. It finds nothing in a process
-- that has used the counters.
local native = require "occlua.native.profile"
local profiling = require "occlua.gpu.profiling"
local timer = require "occlua.gpu.timer"

local stalls = {}

local SAMPLED_US = 10000
local USUAL_PERIOD, LONGEST_PERIOD = 12, 31 -- a sample every 2 to the power of so many cycles
local MOST_RUNS_IN_A_ROW, MOST_SEPARATE_RUNS = 2000, 8

---@class occlua.SampledInstruction
---@field symbol string of its function
---@field offset integer as nvdisasm gives it
---@field samples table<string, integer> by the reason, as "long_scoreboard"; "selected" is no stall

---CUPTI also gives totals, and counts each sample again if no other warp issued in its cycle.
---@param samples table<string, integer> by CUPTI's names
---@return table<string, integer>
local function by_reason(samples)
  local kept = {}
  for name, count in pairs(samples) do
    local reason = name:match "^smsp__pcsamp_warps_issue_stalled_(.+)$"
    if reason and not reason:find "_not_issued$" then
      kept[reason] = count
    end
  end
  return kept
end

---@param sampler any
---@param workload occlua.Workload
---@param before any[] launches that come first, and aren't sampled
---@param runs integer
---@return string? error_name
local function sample_runs(sampler, workload, before, runs)
  profiling.run(workload.gpu, before, 1)
  local _, error_name = sampler:start()
  if error_name then
    return error_name
  end
  profiling.run(workload.gpu, workload.launches, runs)
  return (select(2, sampler:stop()))
end

---@param sampler any
---@param workload occlua.Workload
---@param observation occlua.Observation
---@return occlua.SampledInstruction[]? instructions
---@return string? error_name
local function collect(sampler, workload, observation)
  local before = timer.before_each_run(workload, observation.flush_l2)
  local runs = math.ceil(SAMPLED_US / math.max(observation.first_us, 1))
  local rounds, runs_in_a_round = 1, math.min(runs, MOST_RUNS_IN_A_ROW)
  if #before > 0 then
    rounds, runs_in_a_round = math.min(runs, MOST_SEPARATE_RUNS), 1
  end
  local all = {}
  for _ = 1, rounds do
    local read, error_name = nil, sample_runs(sampler, workload, before, runs_in_a_round)
    if not error_name then
      read, error_name = sampler:read()
    end
    if not read then
      return nil, error_name
    end
    for _, instruction in ipairs(read) do
      instruction.samples = by_reason(instruction.samples)
      table.insert(all, instruction)
    end
  end
  return all
end

---@param workload occlua.Workload
---@param observation occlua.Observation
---@return { instructions: occlua.SampledInstruction[]?, reason: string? } an instruction may be listed more than once
function stalls.sample(workload, observation)
  local reason = profiling.open()
  if reason then
    return { reason = reason }
  end
  -- A long kernel is sampled less often, so that the samples fit the hardware's buffer.
  local doublings = math.max(0, math.ceil(math.log(math.max(observation.first_us, 1) / SAMPLED_US, 2)))
  local period = math.min(USUAL_PERIOD + doublings, LONGEST_PERIOD)
  local sampler <close>, refusal = native.sampler(workload.gpu.index, period)
  if not sampler then
    return { reason = profiling.reason_for(refusal) }
  end
  local instructions, error_name = collect(sampler, workload, observation)
  return { instructions = instructions, reason = error_name and profiling.reason_for(error_name) }
end

return stalls
