-- One compiled configuration on a GPU: run once on fresh data, checked, and only then timed.
local maps = require "occlua.base.maps"
local outputs = require "occlua.tune.outputs"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local measure = {}

local SECONDS_FOR_SAMPLES = 0.1

---All that is known of a configuration on its way through the tuner.
---@class occlua.Trial
---@field p occlua.Parameters
---@field job occlua.Job
---@field origin occlua.Origin
---@field comparison occlua.Comparison?
---@field expecting string? the key of what its outputs are compared with
---@field runnable occlua.Runnable
---@field reference occlua.Runnable?

---@param lane occlua.Lane
---@param trial occlua.Trial
---@return occlua.Failure?
local function expect(lane, trial)
  local comparison = trial.comparison --[[@as occlua.Comparison]]
  local failure = trial.reference and select(2, lane:run(trial.reference))
  if failure then
    return measure.reference_failed(comparison, failure)
  end
  local peaks, wrong = lane:call("expect", comparison.sources)
  lane.expecting = peaks and trial.expecting
  for i, output in ipairs(peaks and trial.reference and comparison.outputs or {}) do
    if peaks[i] == 0 and trial.job.buffers[output.buffer].count > 0 then
      problem.warn(
        "the reference leaves %s all zero, so a kernel that writes nothing there passes the check",
        output.label
      )
    end
  end
  return wrong
end

---Ends the run if no configuration can be checked, and else costs the one row.
---@param comparison occlua.Comparison
---@param failure occlua.Failure
---@return occlua.Failure
function measure.reference_failed(comparison, failure)
  if comparison.shared then
    problem.fail("the check's reference fails: %s", failure.message)
  end
  local message = "its reference fails: " .. failure.message
  return { status = failure.status, message = message, transient = failure.transient }
end

---@param lane occlua.Lane
---@param trial occlua.Trial
---@return number? microseconds
---@return occlua.Failure?
local function run_and_compare(lane, trial)
  local is_fresh = trial.comparison and lane.expecting ~= trial.expecting
  local failure = is_fresh and expect(lane, trial) or nil
  if failure then
    return nil, failure
  end
  local first_us, crash = lane:run(trial.runnable)
  if crash or not trial.comparison then
    return first_us, crash
  end
  local difference, lost = lane:call("compare", maps.pick(trial.comparison, { "outputs", "tolerance" }))
  if difference and not is_fresh then -- an earlier kernel's stray write may have spoilt the reference
    lane.expecting = nil
    return run_and_compare(lane, trial)
  end
  return first_us, lost or difference and { status = "wrong", message = difference } or nil
end

---Runs the plan's own functions of the outputs.
---@param lane occlua.Lane
---@param plan occlua.Plan
---@param trial occlua.Trial
---@return table cells for the row, with a `status` if it is wrong
local function run_on_host(lane, plan, trial)
  local cells, buffers, expire = {}, outputs.of(lane, trial.job, trial.origin)
  local _ <close> = scope.on_close(expire)
  local result
  if plan.finish then
    local start = system.now()
    result = plan.finish(buffers, maps.merge(trial.p))
    cells.finish_us = 1e6 * (system.now() - start)
    cells.result = (math.type(result) or type(result) == "string" or type(result) == "boolean") and result or nil
  end
  if type(plan.check) == "function" then
    local ran, passed, why = pcall(plan.check --[[@as function]], buffers, maps.merge(trial.p), result)
    if not ran or not passed then
      cells.status = "wrong"
      cells.message = tostring(not ran and passed or why or "the check returned " .. values.show(passed))
    end
  end
  return cells
end

---@param lane occlua.Lane
---@param plan occlua.Plan
---@param trial occlua.Trial
---@param cutoff (fun(): number?)|false the time past which it is a clear loser; false times nothing
---@return table cells for the row
function measure.trial(lane, plan, trial, cutoff)
  local first_us, failure = run_and_compare(lane, trial)
  local cells = failure or run_on_host(lane, plan, trial)
  if cells.status or not cutoff then
    return maps.merge({ status = "ok" }, cells)
  end
  local given = { first_us = first_us, cutoff_us = cutoff(), flush_l2 = plan.flush_l2, seconds = SECONDS_FOR_SAMPLES }
  local timing, crash = lane:call("time", given, 4e-6 * first_us + 1)
  return crash or maps.merge(cells, maps.pick(timing, { "time_us", "spread", "samples" }), { status = "ok" })
end

---Times a configuration that was checked before.
---@param lane occlua.Lane
---@param plan occlua.Plan
---@param runnable occlua.Runnable
---@return number? microseconds
---@return occlua.Failure?
function measure.again(lane, plan, runnable)
  local first_us, failure = lane:run(runnable)
  if failure then
    return nil, failure
  end
  local given = { first_us = first_us, flush_l2 = plan.flush_l2, samples = first_us > 1e4 and 1 or 3 }
  local timing, crash = lane:call("time", given, 4e-6 * first_us + 1)
  return timing and timing.time_us, crash
end

return measure
