-- Gives time_us, spread and samples. A search only has to tell leaders from losers, so most rows get a few samples,
-- and the finals time the leaders again.
local maps = require "occlua.base.maps"
local throttle = require "occlua.gpu.throttle"
local timer = require "occlua.gpu.timer"

local time = {}

local FEW_SAMPLES = 3
local COLD_START = 1.05 -- how much slower a first run may be than those that follow
local SECONDS_FOR_SAMPLES = 0.1

---@param _ occlua.Plan
---@param settings occlua.TuneOptions
---@return boolean
function time.is_wanted(_, settings) return settings.time ~= false end

---A few samples, and only one if that is past the cutoff.
---@param workload occlua.Workload
---@param observation occlua.Observation
---@return occlua.Timing
local function time_briefly(workload, observation)
  local cutoff_us, flush_l2 = observation.cutoff_us, observation.flush_l2
  local function runs_for(microseconds) return flush_l2 and 1 or timer.runs_for(workload, microseconds) end

  -- The checked run is the sample, unless it was so short, or so near, that starting cold may have decided.
  local runs = runs_for(observation.first_us)
  if runs == 1 and not flush_l2 and observation.first_us > COLD_START * cutoff_us then
    return timer.summarize({ observation.first_us }, 1)
  end
  local samples = {}
  repeat
    table.insert(samples, timer.sample(workload, runs, flush_l2))
    runs = runs_for(samples[#samples])
    local margin = runs > 1 and COLD_START or 1
  until #samples == FEW_SAMPLES or samples[1] > margin * cutoff_us
  return timer.summarize(samples, runs)
end

---@param workload occlua.Workload
---@param observation occlua.Observation
---@return occlua.Cells
function time.observe(workload, observation)
  local timing
  if observation.cutoff_us then
    timing = time_briefly(workload, observation)
  else
    timing = timer.measure(workload, maps.merge(observation, { seconds = SECONDS_FOR_SAMPLES }))
  end
  local cells = maps.pick(timing, { "time_us", "spread", "samples" })
  cells.warning = throttle.warning(workload.gpu)
  return cells
end

return time
