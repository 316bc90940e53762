-- One compiled configuration on a GPU: run once on fresh data, checked, and only then observed.
local maps = require "occlua.base.maps"
local outputs = require "occlua.tune.outputs"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local measure = {}

local LONG_RUN_US = 1e4 -- one such run is a sample good enough for a round of the finals

---A job that is ready for a GPU worker, with all that its check needs.
---@class occlua.Measurement
---@field plan occlua.Plan
---@field trial occlua.Trial
---@field runnable occlua.Runnable
---@field reference occlua.Runnable?
---@field observers string[]
---@field cutoff fun(): number? the time past which it is a clear loser

---@class occlua.Measured
---@field cells occlua.Cells
---@field failure occlua.Failure?

---Ends the run if no configuration can be checked, and else costs the one row.
---@param comparison occlua.Comparison
---@param failure occlua.Failure the reference's
---@return occlua.Failure
function measure.reference_failed(comparison, failure)
  if comparison.is_shared then
    problem.fail("the check's reference fails: %s", failure.message)
  end
  return maps.merge(failure, { message = "its reference fails: " .. failure.message })
end

---@param trial occlua.Trial
---@param peaks number[] of the reference's outputs
local function warn_of_zeros(trial, peaks)
  for i, output in ipairs(trial.comparison.outputs) do
    if peaks[i] == 0 and trial.job.buffers[output.buffer].count > 0 then
      local warning = "the reference leaves %s all zero, so a kernel that writes nothing there passes the check"
      problem.warn(warning, output.label)
    end
  end
end

---Gives the worker what the outputs should hold.
---@param worker occlua.GpuWorker
---@param measurement occlua.Measurement
---@return occlua.Failure?
local function set_expected(worker, measurement)
  local trial = measurement.trial
  if measurement.reference then
    local _, failure = worker:run(measurement.reference)
    if failure then
      return measure.reference_failed(trial.comparison, failure)
    end
  end
  local peaks, failure = worker:expect(trial.expected_key, trial.comparison.wanted)
  if peaks and measurement.reference then
    warn_of_zeros(trial, peaks)
  end
  return failure
end

---@param worker occlua.GpuWorker
---@param measurement occlua.Measurement
---@param renew boolean? make what the outputs should hold, although the worker has it
---@return number? microseconds
---@return occlua.Failure?
local function run_and_compare(worker, measurement, renew)
  local comparison = measurement.trial.comparison
  if not comparison then
    return worker:run(measurement.runnable)
  end
  renew = renew or not worker:expects(measurement.trial.expected_key)
  if renew then
    local failure = set_expected(worker, measurement)
    if failure then
      return nil, failure
    end
  end
  local first_us, failure = worker:run(measurement.runnable)
  failure = failure or worker:compare(comparison)
  if failure and failure.status == "wrong" and not renew then
    -- An earlier kernel's stray write may have spoilt what it was compared with.
    return run_and_compare(worker, measurement, true)
  end
  return first_us, failure
end

---@param check function the plan's
---@param ... any its arguments
---@return occlua.Failure?
local function call_check(check, ...)
  local has_run, verdict, why = pcall(check, ...)
  if has_run and verdict then
    return nil
  elseif not has_run then
    why, verdict = verdict, nil
  end
  return { status = "wrong", message = tostring(why or ("the check returned " .. values.show(verdict))) }
end

---Runs the plan's own functions of the outputs.
---@param worker occlua.GpuWorker
---@param measurement occlua.Measurement
---@param cells occlua.Cells gets `result` and `finish_us`
---@return occlua.Failure?
local function run_on_host(worker, measurement, cells)
  local plan, trial = measurement.plan, measurement.trial
  local buffers, expire = outputs.of(worker, trial.job, trial.origin)
  local _ <close> = scope.on_close(expire)
  local result
  if plan.finish then
    local start = system.now()
    result = plan.finish(buffers, maps.copy(trial.p))
    cells.finish_us = 1e6 * (system.now() - start)
    if type(result) == "number" or type(result) == "string" or result == true then
      cells.result = result
    end
  end
  if type(plan.check) == "function" then
    return (call_check(plan.check --[[@as function]], buffers, maps.copy(trial.p), result))
  end
end

---@param worker occlua.GpuWorker
---@param measurement occlua.Measurement
---@return occlua.Measured
function measure.first(worker, measurement)
  local cells = {}
  local first_us, failure = run_and_compare(worker, measurement)
  if not failure and plans.runs_on_host(measurement.plan) then
    failure = run_on_host(worker, measurement, cells)
  end
  if failure then
    return { cells = cells, failure = failure }
  end
  local observation = { first_us = first_us, cutoff_us = measurement.cutoff(), flush_l2 = measurement.plan.flush_l2 }
  for _, observer in ipairs(measurement.observers) do
    local observed, crash = worker:observe(observer, observation)
    if crash then
      return { cells = {}, failure = crash }
    end
    cells = maps.merge(cells, observed)
  end
  return { cells = cells }
end

---Times a configuration that was checked before.
---@param worker occlua.GpuWorker
---@param plan occlua.Plan
---@param runnable occlua.Runnable
---@return number? microseconds
---@return occlua.Failure?
function measure.again(worker, plan, runnable)
  local first_us, failure = worker:run(runnable)
  if not first_us then
    return nil, failure
  end
  local observation = { first_us = first_us, flush_l2 = plan.flush_l2, samples = first_us > LONG_RUN_US and 1 or 3 }
  local timing, crash = worker:observe("time", observation)
  return timing and timing.time_us, crash
end

return measure
