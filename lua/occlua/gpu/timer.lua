-- How long launches take. docs/running.md states the method.
local buffers = require "occlua.gpu.buffer"
local cuda = require "occlua.gpu.cuda"
local native = require "occlua.native.module"
local problem = require "occlua.base.problem"
local statistics = require "occlua.base.statistics"
local system = require "occlua.native.system"

local timer = {}

local SAMPLE_US = 1000 -- a sample this long hides what its two events cost
local MOST_QUEUED = 256 -- launches that surely fit in the driver's queue
local STEADY = 0.002 -- the median's standard error, as a share of it
local LEAST_SAMPLES, MOST_SAMPLES = 7, 10000
local IDLE_SECONDS, WARM_SECONDS = 0.2, 0.02

---@class occlua.Timing
---@field time_us number the median time of one run
---@field min_us number
---@field spread number? the samples' interquartile range, as a share of the median; nil for one sample
---@field samples integer
---@field runs integer in each sample

---@class occlua.TimerOptions
---@field flush_l2 boolean?
---@field seconds number? the most time to spend on samples
---@field samples integer? take exactly so many
---@field first_us number? the time of a run that has just ended

---@type table<occlua.Gpu, number>
local busy_until = {}
---@type table<occlua.Gpu, occlua.Buffer>
local scrubs = {}
local can_hold = true

---@param gpu occlua.Gpu
---@return any memory that is larger than L2
local function scrub_of(gpu)
  if not (scrubs[gpu] and scrubs[gpu].memory:address()) then
    scrubs[gpu] = buffers.allocate(gpu, "u8", 2 * gpu.properties.l2_bytes)
  end
  return scrubs[gpu].memory
end

---@param gpu occlua.Gpu
---@param launches any[] native ones
---@param runs integer
---@param flush_l2 boolean?
---@return number microseconds for one run
function timer.sample(gpu, launches, runs, flush_l2)
  local hold = can_hold and #launches * runs <= MOST_QUEUED
  local total, held =
    cuda.check("running the kernel", native.time(launches, runs, hold, flush_l2 and scrub_of(gpu) or nil))
  if hold and not held and (os.getenv "CUDA_LAUNCH_BLOCKING" or "0") ~= "0" then
    can_hold = false
    problem.warn "CUDA_LAUNCH_BLOCKING is set, so times include the cost of launching"
  end
  busy_until[gpu] = system.now()
  return total / runs
end

---@param launches any[]
---@param microseconds number about what one run takes
---@return integer runs for one sample
function timer.runs_for(launches, microseconds)
  return math.max(1, math.min(math.ceil(SAMPLE_US / math.max(microseconds, 0.1)), MOST_QUEUED // #launches))
end

---@param samples number[]
---@param runs integer
---@return occlua.Timing
function timer.summarize(samples, runs)
  local summary = statistics.summarize(samples)
  return {
    time_us = summary.median,
    min_us = summary.least,
    spread = #samples > 1 and summary.spread or nil,
    samples = #samples,
    runs = runs,
  }
end

---Runs the launches until caches are warm, and for longer where the clocks may have dropped.
---@param gpu occlua.Gpu
---@param launches any[]
---@param given occlua.TimerOptions
---@return integer runs for one sample
function timer.warm_up(gpu, launches, given)
  local start = system.now()
  local finish = start + (start - (busy_until[gpu] or -math.huge) > IDLE_SECONDS and WARM_SECONDS or 0)
  local runs = 1
  if (given.first_us or 0) > 1e6 * WARM_SECONDS then
    return runs
  end
  repeat
    local before = runs
    runs = timer.runs_for(launches, timer.sample(gpu, launches, runs))
  until runs <= before * 1.5 and system.now() >= finish
  return given.flush_l2 and 1 or runs
end

---@param gpu occlua.Gpu
---@param launches any[] one run is each of them in turn
---@param given occlua.TimerOptions
---@return occlua.Timing
function timer.measure(gpu, launches, given)
  local runs, samples, next_look = timer.warm_up(gpu, launches, given), {}, LEAST_SAMPLES
  local deadline = system.now() + (given.seconds or 0.5)
  repeat
    samples[#samples + 1] = timer.sample(gpu, launches, runs, given.flush_l2)
    local steady = #samples == next_look and statistics.is_steady(samples, STEADY)
    next_look = #samples == next_look and math.ceil(1.3 * next_look) or next_look
    local enough = steady or #samples >= MOST_SAMPLES or system.now() >= deadline
  until #samples == given.samples or enough and not given.samples
  return timer.summarize(samples, runs)
end

return timer
