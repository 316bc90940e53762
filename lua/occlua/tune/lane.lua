-- One GPU worker, from the tuner's side: what it holds, and how it is brought back after a failure.
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local worker = require "occlua.process.worker"

local lanes = {}

local START_SECONDS, MOST_KEPT = 300, 64

---@class occlua.Lane
---@field gpu occlua.Gpu
---@field expecting string? the key of what its worker compares outputs with
---@field package timeout number
---@field package worker occlua.Worker
---@field package code table<string, true> the code that its worker keeps loaded
---@field package data table<string, true> digests that its worker has the bytes of
local Lane = {}
Lane.__index = Lane

---@param gpu occlua.Gpu
---@param timeout number seconds for any one call
---@return occlua.Lane
function lanes.new(gpu, timeout)
  return setmetatable({ gpu = gpu, timeout = timeout, worker = worker.new "gpu", data = {}, code = {} }, Lane)
end

function Lane:stop()
  self.worker:stop()
  self.expecting, self.data, self.code = nil, {}, {}
end

function Lane:start()
  if not self.worker.peer then
    local _, failure = self.worker:call("open", self.gpu.index, START_SECONDS)
    if failure then
      problem.fail("can't work on %s: %s", tostring(self.gpu), failure.message)
    end
  end
end

---After any failure the worker is replaced: a fault leaves its context useless.
---@param name string
---@param given any
---@param seconds number? beyond the timeout
---@return any result
---@return occlua.Failure?
function Lane:call(name, given, seconds)
  self:start()
  local result, failure = self.worker:call(name, given, self.timeout + (seconds or 0))
  if failure then
    self:stop()
    local is_refusal = failure.message:find "^allocating" or failure.message:find "cudaErrorInvalid[VC]"
      or failure.message:find "cudaErrorLaunchOutOfResources"
    failure.status = is_refusal and "unlaunchable" or failure.status
    failure.transient = failure.transient or failure.message:find "cudaErrorMemoryAllocation" and true
  end
  return result, failure
end

---@param job occlua.Runnable
---@return occlua.Runnable job without the code and data that the worker has already
function Lane:lighten(job)
  local had, forget = self.data, job.kept and not self.code[job.kept] and #maps.keys(self.code) >= MOST_KEPT
  self.data, self.code = {}, forget and {} or self.code
  job = maps.merge(job, { image = not self.code[job.kept] and job.image, forget = forget or nil })
  self.code[job.kept or ""] = job.kept and true
  return maps.merge(job, { buffers = tables.map(job.buffers, function(recipe)
    self.data[recipe.digest or ""] = true
    return recipe.digest and had[recipe.digest] and maps.merge(recipe, { bytes = false }) or recipe
  end) })
end

---@param job occlua.Runnable
---@return number? microseconds
---@return occlua.Failure?
function Lane:run(job)
  return self:call("run", self:lighten(job))
end

---It blocks, because the user's code may be where it can't yield.
---@param buffer integer
---@param first integer
---@param count integer
---@return string? bytes
---@return occlua.Failure?
function Lane:read(buffer, first, count)
  local bytes, failure = self.worker:call("read", { buffer = buffer, first = first, count = count })
  if failure then
    self:stop()
  end
  return bytes, failure
end

return lanes
