-- How long a workload takes. docs/running.md states the method.
local buffers = require "occlua.gpu.buffer"
local cuda = require "occlua.gpu.cuda"
local helpers = require "occlua.gpu.helpers"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.module"
local problem = require "occlua.base.problem"
local statistics = require "occlua.base.statistics"
local system = require "occlua.native.system"

local timer = {}

local SAMPLE_US = 1000 -- a sample this long hides what its two events cost
local MOST_QUEUED = 256 -- launches that surely fit in the driver's queue
local MOST_SEPARATE_RUNS = 8 -- in a sample, where each has untimed launches before it
local CALIBRATION_SAMPLES = 9
local STEADY = 0.002 -- the median's standard error, as a share of it
local LEAST_SAMPLES, MOST_SAMPLES = 7, 10000
local IDLE_SECONDS, WARM_SECONDS = 0.2, 0.02

---@class occlua.Timing
---@field time_us number the median time of one run
---@field min_us number
---@field spread number? the samples' interquartile range, as a share of the median; nil for one sample
---@field samples integer
---@field runs integer in each sample
---@field inputs "fresh"|"reused"|nil of k:time

---@class occlua.TimerOptions
---@field flush_l2 boolean?
---@field seconds number? the most time to spend on samples
---@field samples integer? take exactly so many
---@field first_us number? the time of a run that has just ended

---@type table<occlua.Gpu, number> when each last finished a sample
local last_busy = {}
local launches_block = false

---@param workload occlua.Workload
---@return integer entries that one run takes in the driver's queue
local function queued_for(workload)
  if #workload.untimed == 0 then
    return #workload.launches
  end
  return #workload.untimed + #workload.launches + 2 -- with its two events
end

---@param workload occlua.Workload
---@param runs integer
---@param eviction any? memory to overwrite first
---@return number microseconds for one run, as the events have it
local function raw_sample(workload, runs, eviction)
  local hold = not launches_block and queued_for(workload) * runs <= MOST_QUEUED
  local total, was_held =
    cuda.check("running the kernel", native.time(workload.launches, workload.untimed, runs, hold, eviction))
  if hold and not was_held and (os.getenv "CUDA_LAUNCH_BLOCKING" or "0") ~= "0" then
    launches_block = true
    problem.warn "CUDA_LAUNCH_BLOCKING is set, so times include the cost of launching"
  end
  last_busy[workload.gpu] = system.now()
  return total / runs
end

---@param gpu occlua.Gpu
---@return any[] launches of one kernel that does nothing
function timer.empty_launches(gpu) return helpers.prepare("nothing", buffers.kept(gpu, "nothing", "u8", 1)).launches end

---How much longer an empty kernel takes between two events of its own than as one of many in a row. Taking that off
---lets the times of kernels with and without state be compared.
---@type table<occlua.Gpu, number>
local EVENT_COST_US = maps.memo(function(gpu)
  local function median_of(workload, runs)
    local samples = {}
    for i = 1, CALIBRATION_SAMPLES do
      samples[i] = raw_sample(workload, runs)
    end
    return statistics.summarize(samples).median
  end
  local in_a_row = { gpu = gpu, launches = timer.empty_launches(gpu), untimed = {} }
  local separately = maps.merge(in_a_row, { untimed = in_a_row.launches })
  return math.max(0, median_of(separately, MOST_SEPARATE_RUNS) - median_of(in_a_row, MOST_QUEUED // 2))
end)

---@param gpu occlua.Gpu
---@return occlua.Buffer bytes that push all else out of L2 when they are written
local function eviction_buffer(gpu) return buffers.kept(gpu, "eviction", "u8", 2 * gpu.properties.l2_bytes) end

---@param gpu occlua.Gpu
---@param size integer? bytes; by default enough to push all else out of L2
---@return any[] launches that write so much elsewhere
function timer.evicting(gpu, size)
  local eviction = eviction_buffer(gpu)
  local words = buffers.over(gpu, "u32", math.min(size or eviction.count, eviction.count) // 4, eviction.memory)
  return buffers.making(words, { make = "zeros" }).launches
end

---For those who run a workload themselves.
---@param workload occlua.Workload
---@param flush_l2 boolean?
---@return any[] launches that make each run start as a timed one does
function timer.before_each_run(workload, flush_l2)
  return lists.concat(workload.untimed, flush_l2 and timer.evicting(workload.gpu) or {})
end

---Keeps the GPU busy: it isn't held back until all is queued, so the host's pace is a part of the time.
---@param launches any[]
---@param runs integer
---@return number microseconds for all the runs
function timer.in_a_row(launches, runs)
  return (cuda.check("running the kernel", native.time(launches, {}, runs, false)))
end

---@param workload occlua.Workload
---@param runs integer
---@param flush_l2 boolean? first overwrite memory that is larger than L2
---@return number microseconds for one run
function timer.sample(workload, runs, flush_l2)
  local gpu = workload.gpu
  if flush_l2 then -- every kernel then has its own two events, so their cost stays in
    return raw_sample(workload, runs, eviction_buffer(gpu).memory)
  elseif #workload.untimed == 0 then
    return raw_sample(workload, runs)
  end
  local event_cost_us = EVENT_COST_US[gpu]
  local microseconds = raw_sample(workload, runs)
  return math.max(microseconds - event_cost_us, microseconds / 4) -- noise in the cost mustn't leave nothing
end

---@param workload occlua.Workload
---@param microseconds number about what one run takes
---@return integer runs for one sample
function timer.runs_for(workload, microseconds)
  local runs = math.min(math.ceil(SAMPLE_US / math.max(microseconds, 0.1)), MOST_QUEUED // queued_for(workload))
  if #workload.untimed > 0 then
    runs = math.min(runs, MOST_SEPARATE_RUNS)
  end
  return math.max(1, runs)
end

---@param samples number[]
---@param runs integer
---@return occlua.Timing
function timer.summarize(samples, runs)
  local summary = statistics.summarize(samples)
  local timing = { time_us = summary.median, min_us = summary.least, samples = #samples, runs = runs }
  if #samples > 1 then
    timing.spread = summary.spread
  end
  return timing
end

---Runs the workload until caches are warm, and for longer where the clocks may have dropped.
---@param workload occlua.Workload
---@param settings occlua.TimerOptions
---@return integer runs for one sample
local function warm_up(workload, settings)
  if (settings.first_us or 0) >= SAMPLE_US then -- that run has done it
    return 1
  end
  local finish = system.now()
  if finish - (last_busy[workload.gpu] or -math.huge) > IDLE_SECONDS then
    finish = finish + WARM_SECONDS
  end
  local runs = 1
  repeat
    local runs_before = runs
    runs = timer.runs_for(workload, timer.sample(workload, runs))
  until runs <= runs_before * 1.5 and system.now() >= finish
  return settings.flush_l2 and 1 or runs
end

---Takes samples until their median is steady, or the time is up.
---@param take_sample fun(): number
---@param seconds number
---@return number[]
local function sample_until_steady(take_sample, seconds)
  local samples, deadline, next_look = {}, system.now() + seconds, LEAST_SAMPLES
  repeat
    table.insert(samples, take_sample())
    if #samples == next_look then
      if statistics.is_steady(samples, STEADY) then
        break
      end
      next_look = math.ceil(1.3 * next_look)
    end
  until #samples >= MOST_SAMPLES or system.now() >= deadline
  return samples
end

---@param workload occlua.Workload
---@param settings occlua.TimerOptions
---@return occlua.Timing
function timer.measure(workload, settings)
  local runs = warm_up(workload, settings)
  local function take_sample() return timer.sample(workload, runs, settings.flush_l2) end
  if not settings.samples then
    return timer.summarize(sample_until_steady(take_sample, settings.seconds or 0.5), runs)
  end
  local samples = {}
  for i = 1, settings.samples do
    samples[i] = take_sample()
  end
  return timer.summarize(samples, runs)
end

return timer
