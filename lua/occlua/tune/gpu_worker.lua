-- One GPU worker, from the tuner's side. A fault leaves a context useless, so after any failure the process is
-- replaced, and the failure costs one row. tune/executor.lua has the calls.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"
local worker = require "occlua.process.worker"

local gpu_workers = {}

local START_SECONDS = 300
local RUNS_TO_OBSERVE = 4 -- that an observer may take beyond the timeout

---What an error means for a row, by the error's name. Any other is a crash.
---@type table<string, { status: occlua.Status, is_transient: boolean? }>
local MEANINGS = {
  timed_out = { status = "timed_out" },
  killed = { status = "crashed", is_transient = true },
  cudaErrorMemoryAllocation = { status = "unlaunchable", is_transient = true },
  cudaErrorInvalidValue = { status = "unlaunchable" },
  cudaErrorInvalidConfiguration = { status = "unlaunchable" },
  cudaErrorInvalidClusterSize = { status = "unlaunchable" },
  cudaErrorLaunchOutOfResources = { status = "unlaunchable" },
}

---@class occlua.GpuWorker
---@field package gpu occlua.Gpu
---@field package timeout number
---@field package process occlua.Worker
---@field package expected_key string?
local GpuWorker = {}
GpuWorker.__index = GpuWorker

---@param gpu occlua.Gpu
---@param timeout number seconds for any one call
---@return occlua.GpuWorker
function gpu_workers.new(gpu, timeout)
  return setmetatable({ gpu = gpu, timeout = timeout, process = worker.new "gpu" }, GpuWorker)
end

function GpuWorker:start()
  if not self.process:is_running() then
    local _, wrong = self.process:call("open", self.gpu.index, START_SECONDS)
    if wrong then
      problem.fail("can't work on %s: %s", tostring(self.gpu), wrong.message)
    end
  end
end

function GpuWorker:stop()
  self.process:stop()
  self.expected_key = nil
end

---@param self occlua.GpuWorker
---@param name string
---@param argument any
---@param seconds number? without it, the call blocks the other tasks
---@return any result
---@return occlua.Failure?
local function call(self, name, argument, seconds)
  local result, wrong = self.process:call(name, argument, seconds)
  if not wrong then
    return result
  end
  self:stop()
  local failure = maps.merge({ status = "crashed", message = wrong.message }, MEANINGS[wrong.name])
  if failure.status == "timed_out" then
    failure.timeout = self.timeout
  end
  return nil, failure
end

---Runs a job once, on fresh data. Its data and any shared code are sent only if the worker asks for them.
---@param job occlua.Runnable
---@return number? microseconds
---@return occlua.Failure?
function GpuWorker:run(job)
  self:start()
  local brief = maps.merge(job, { buffers = lists.map(job.buffers, recipes.without_data) })
  if job.code_key then
    brief.image = nil
  end
  local microseconds, failure = call(self, "run", brief, self.timeout)
  if microseconds == false then
    return call(self, "run", job, self.timeout)
  end
  return microseconds, failure
end

---@param key string?
---@return boolean whether it holds the outputs that `expect` was given under that key
function GpuWorker:expects(key) return key ~= nil and self.expected_key == key end

---@param key string
---@param sources (integer|occlua.Recipe)[] for each output, a buffer of the job that ran last, or a recipe
---@return number[]? peaks
---@return occlua.Failure?
function GpuWorker:expect(key, sources)
  self:start()
  self.expected_key = key
  return call(self, "expect", sources, self.timeout)
end

---@param comparison occlua.Comparison
---@return occlua.Failure?
function GpuWorker:compare(comparison)
  local difference, failure = call(self, "compare", maps.pick(comparison, { "outputs", "tolerance" }), self.timeout)
  if difference then
    return { status = "wrong", message = difference }
  end
  return failure
end

---@param observer string
---@param observation occlua.Observation
---@return occlua.Cells?
---@return occlua.Failure?
function GpuWorker:observe(observer, observation)
  local seconds = self.timeout + RUNS_TO_OBSERVE * observation.first_us / 1e6 + 1
  return call(self, "observe", { observer = observer, observation = observation }, seconds)
end

---It doesn't let other tasks run, because the user's function that reads may be inside a call that can't yield.
---@param buffer integer
---@param first integer
---@param count integer
---@return string? bytes
---@return occlua.Failure?
function GpuWorker:read(buffer, first, count)
  return call(self, "read", { buffer = buffer, first = first, count = count })
end

return gpu_workers
