-- The calls of a GPU worker: the one place where jobs run. It holds one job at a time, and the calls after `run` are
-- about that job. After any failure the tuner replaces the whole process.
local captured_stages = require "occlua.tune.captured_stage"
local gpus = require "occlua.gpu"
local helpers = require "occlua.gpu.helpers"
local inputs = require "occlua.gpu.inputs"
local lists = require "occlua.base.lists"
local modules = require "occlua.gpu.modules"
local observers = require "occlua.tune.observers"
local regions = require "occlua.gpu.regions"
local stages = require "occlua.tune.stage"
local stalls = require "occlua.gpu.stalls"
local timer = require "occlua.gpu.timer"

local calls = {}

---What one run on fresh data did.
---@class occlua.FirstRun
---@field microseconds number
---@field changed table<integer, true> the places of the buffers that it changed
---@field variables table<string, integer> checksums of those that it changed, by symbol
---@field stray occlua.StrayWrite? a write outside a buffer

---@type occlua.Gpu
local gpu
---@type occlua.Stage|occlua.CapturedStage
local stage
---@type { workload: occlua.Workload, bound: occlua.Bound, changed: occlua.Region[] } of the latest job
local latest
---@type occlua.Expected[]
local expected = {}

---@param message { index: integer, capture: table? } with a capture, all its jobs will be that capture's
---@return true
function calls.open(message)
  gpu = gpus.open(message.index)
  if message.capture then
    stage = captured_stages.new(gpu, message.capture)
  else
    stage = stages.new(gpu)
  end
  modules.load(gpu, helpers.code(gpu))
  gpu:synchronize()
  return true
end

---Runs a job once, on fresh data.
---@param job occlua.Runnable
---@return occlua.FirstRun|false false if it has to be sent again, whole
function calls.run(job)
  if stage:lacks_parts_of(job) then
    return false
  end
  local workload = stage:load(job)
  local microseconds = timer.sample(workload, 1)
  latest = { workload = workload, bound = job.bound, changed = {} }
  local changed_places, variables = {}, {}
  for _, region in ipairs(regions.changed(stage:regions())) do
    if region.place then
      changed_places[region.place] = true
    elseif region.symbol then
      variables[region.symbol] = regions.checksums({ region })[1]
    end
    if region.place or region.symbol then
      table.insert(latest.changed, region)
    end
  end
  return { microseconds = microseconds, changed = changed_places, variables = variables, stray = stage:stray_write() }
end

---@return occlua.StrayWrite|false stray a write outside a buffer, by any run of the job so far
function calls.look_for_strays()
  regions.changed(stage:regions())
  return stage:stray_write() or false
end

---Makes the next job's data anew, whatever the checksums have said.
---@return true
function calls.distrust()
  for _, region in ipairs(stage:regions()) do
    region.is_intact = false
  end
  return true
end

---Sets what outputs should hold.
---@param check { outputs: occlua.CheckedBuffer[], wanted: (integer|occlua.Recipe)[] } see occlua.Comparison
---@return number[] peaks the largest magnitude in each
function calls.expect(check)
  for _, old in ipairs(expected) do
    old.buffer:free()
  end
  expected = {}
  for i, source in ipairs(check.wanted) do
    expected[i] = stage:expect(source, check.outputs[i])
  end
  return lists.map(expected, function(each) return each.peak end)
end

---@param check { outputs: occlua.CheckedBuffer[], tolerance: occlua.Tolerance, is_shipped: boolean? }
---@return string|false difference
function calls.compare(check)
  for i, output in ipairs(check.outputs) do
    local difference = stage:difference(output, expected[i], check.tolerance)
    if check.is_shipped and not difference then
      difference = stage --[[@as occlua.CapturedStage]]:difference_under_poison(output)
    end
    if difference then
      return output.label .. ": " .. difference
    end
  end
  return false
end

---@param place integer of a buffer that the job has changed
---@return { count: integer, first: integer } change of its elements
function calls.change(place)
  local count, first = regions.difference(stage.slots[place].region)
  return { count = count, first = first }
end

---@param part { buffer: integer, what: "bytes"|"sum", first: integer, count: integer }
---@return string|number
function calls.read(part)
  local buffer = stage.slots[part.buffer].buffer
  if part.what == "sum" then
    return buffer:sum(part.first, part.count)
  end
  return buffer:bytes(part.first, part.count)
end

---Gets the job ready to run again and again. Its outputs can't be checked after this.
---@param how { mode: occlua.InputsMode, is_apart: boolean? } `is_apart` gives each run its own events in any case
---@return "fresh"|"reused"
function calls.settle(how)
  if how.mode == "reused" then -- later runs may change more than the first
    for _, slot in ipairs(stage.slots) do
      slot.region.is_intact = false
    end
  end
  local done = inputs.settle(latest.workload, latest.bound, latest.changed, how.mode)
  if how.is_apart and #latest.workload.untimed == 0 then
    latest.workload.untimed = timer.empty_launches(gpu)
  end
  return done
end

---@param request { observer: string, observation: occlua.Observation }
---@return occlua.Cells
function calls.observe(request)
  return observers.named(request.observer).observe(latest.workload, request.observation)
end

---@param observation occlua.Observation
---@return table see stalls.sample
function calls.sample_stalls(observation) return stalls.sample(latest.workload, observation) end

return calls
