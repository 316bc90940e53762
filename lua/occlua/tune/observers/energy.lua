-- Gives energy_mj and power_w, for the whole card. Its sensor changes only ten times a second, so the work is repeated
-- without a pause until the reading has settled, and then the readings are averaged. What has to come before each run
-- is measured again alone, and taken off.
local lists = require "occlua.base.lists"
local native = require "occlua.native.gpu"
local process = require "occlua.native.process"
local throttle = require "occlua.gpu.throttle"
local timer = require "occlua.gpu.timer"

local energy = { main_column = "energy_mj" }

local SETTLING_US, AVERAGING_US = 250000, 500000
local US_BETWEEN_READINGS = 20000
local SECONDS_OF_A_REST, MOST_RESTS = 0.1, 10

local NO_SENSOR = "there is no energy: NVML (libnvidia-ml.so.1) is missing, or doesn't give this card's present power"
local MOSTLY_PREPARING = "the energy is rough: restoring and setup take more of it than the kernel, and are subtracted"
local ALL_PREPARING = "there is no energy: it is lost in the noise of what restoring and setup take"

---@param _ occlua.Plan
---@param settings occlua.TuneOptions
---@return boolean
function energy.is_wanted(_, settings) return lists.contains(settings.observe --[[@as table]], "energy") end

---What one run takes.
---@class occlua.Consumption
---@field microseconds number
---@field microjoules number

---@param gpu occlua.Gpu
---@param launches any[]
---@param total_us number for how long to repeat them
---@return occlua.Consumption? nil if the sensor fails
local function repeat_for(gpu, launches, total_us)
  local runs, all_runs, microseconds, microjoules = 1, 0, 0, 0
  while microseconds < total_us do
    local batch_us = timer.in_a_row(launches, runs)
    local watts = native.power(gpu.index)
    if not watts then
      return nil
    end
    all_runs = all_runs + runs
    microseconds = microseconds + batch_us
    microjoules = microjoules + watts * batch_us
    runs = math.ceil(US_BETWEEN_READINGS / math.max(batch_us / runs, 1))
  end
  return { microseconds = microseconds / all_runs, microjoules = microjoules / all_runs }
end

---@param gpu occlua.Gpu
---@param launches any[]
---@return occlua.Consumption?
local function consumption_of(gpu, launches)
  if #launches == 0 then
    return { microseconds = 0, microjoules = 0 }
  end
  return repeat_for(gpu, launches, SETTLING_US) and repeat_for(gpu, launches, AVERAGING_US)
end

---So much work can drive a card to its power limit, and the next row would then be timed on lowered clocks.
---@param gpu occlua.Gpu
local function rest(gpu)
  for _ = 1, MOST_RESTS do
    if not throttle.is_on(gpu) then
      return
    end
    process.poll({}, SECONDS_OF_A_REST)
  end
end

---@param workload occlua.Workload
---@param observation occlua.Observation
---@return occlua.Cells
function energy.observe(workload, observation)
  local gpu, before = workload.gpu, timer.before_each_run(workload, observation.flush_l2)
  local whole = consumption_of(gpu, lists.concat(before, workload.launches))
  local preparing = whole and consumption_of(gpu, before)
  rest(gpu)
  if not whole or not preparing then
    return { warning = NO_SENSOR }
  end
  local microjoules = whole.microjoules - preparing.microjoules
  local microseconds = whole.microseconds - preparing.microseconds
  if microjoules <= 0 or microseconds <= 0 then
    return { warning = ALL_PREPARING }
  end
  local cells = { energy_mj = microjoules / 1000, power_w = microjoules / microseconds }
  if preparing.microjoules > microjoules then
    cells.warning = MOSTLY_PREPARING
  end
  return cells
end

return energy
