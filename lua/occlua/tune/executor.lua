-- The calls of a GPU worker: the one place where jobs run. It holds one job at a time, and the calls after `run` are
-- about that job. After any failure the tuner replaces the whole process.
local buffers = require "occlua.gpu.buffer"
local compare = require "occlua.gpu.compare"
local gpus = require "occlua.gpu"
local helpers = require "occlua.gpu.helpers"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local modules = require "occlua.gpu.modules"
local observers = require "occlua.tune.observers"
local timer = require "occlua.gpu.timer"

local calls = {}

local MOST_SHARED_CODE = 64

---@type occlua.Gpu
local gpu
---@type occlua.Workload the latest job's
local workload
---@type occlua.Buffer[] the latest job's
local job_buffers = {}
---@type table<string, occlua.Buffer> untouched copies of its `data`, by digest
local originals = {}
---@type { image: string }? the latest job's code, unless that is shared
local own_code
---@type table<string, { image: string }> code that several jobs use, by its key
local shared_code = {}
---@type { buffer: occlua.Buffer, peak: number }[] what outputs should hold
local expected = {}

---@param job occlua.Runnable
---@return boolean whether it leaves out code or data that this worker doesn't hold
local function lacks_parts(job)
  if not job.image and not shared_code[job.code_key] then
    return true
  end
  return lists.any(job.buffers, function(recipe)
    return recipe.digest and not recipe.bytes and not originals[recipe.digest]
  end)
end

---Memory that is the right size already is used again.
---@param recipes occlua.Recipe[]
local function allocate_buffers(recipes)
  for place, old in pairs(job_buffers) do
    local recipe = recipes[place]
    if not recipe or old.type ~= recipe.type or old.count ~= recipe.count then
      old:free()
      job_buffers[place] = nil
    end
  end
  for place, recipe in ipairs(recipes) do
    job_buffers[place] = job_buffers[place] or buffers.allocate(gpu, recipe.type, recipe.count)
  end
end

---Gives every buffer its first contents.
---@param recipes occlua.Recipe[]
local function fill_buffers(recipes)
  local still_used = {}
  for place, recipe in ipairs(recipes) do
    local digest = recipe.digest
    if digest then
      still_used[digest] = still_used[digest] or originals[digest] or buffers.new(gpu, recipe)
      assert(job_buffers[place].memory:copy(0, still_used[digest].memory))
    else
      buffers.make(job_buffers[place], recipe)
    end
  end
  for digest, original in pairs(originals) do
    if not still_used[digest] then
      original:free()
    end
  end
  originals = still_used
end

---Code is loaded anew for each job, which resets its variables, unless jobs share it.
---@param job occlua.Runnable
---@return { image: string } code
local function code_of(job)
  if own_code then
    modules.unload(own_code)
    own_code = nil
  end
  if not job.code_key then
    own_code = { image = job.image }
    return own_code
  elseif not shared_code[job.code_key] then
    if #maps.keys(shared_code) >= MOST_SHARED_CODE then
      for _, code in pairs(shared_code) do
        modules.unload(code)
      end
      shared_code = {}
    end
    shared_code[job.code_key] = { image = job.image }
  end
  return shared_code[job.code_key]
end

---@param index integer
---@return true
function calls.open(index)
  gpu = gpus.open(index)
  modules.load(gpu, helpers.code(gpu))
  gpu:synchronize()
  return true
end

---Runs a job once, on fresh data.
---@param job occlua.Runnable
---@return number|false microseconds false if it has to be sent again, whole
function calls.run(job)
  if lacks_parts(job) then
    return false
  end
  allocate_buffers(job.buffers)
  fill_buffers(job.buffers)
  workload = launch.prepare(gpu, code_of(job), job.bound, job_buffers)
  return timer.sample(workload, 1)
end

---@param source integer|occlua.Recipe
---@return occlua.Buffer new
local function buffer_from(source)
  if type(source) == "table" then
    return buffers.new(gpu, source)
  end
  local original = job_buffers[source]
  local copy = buffers.allocate(gpu, original.type, original.count)
  assert(copy.memory:copy(0, original.memory))
  return copy
end

---Sets what outputs should hold.
---@param sources (integer|occlua.Recipe)[] for each, a buffer of the latest job, or a recipe
---@return number[] peaks the largest magnitude in each
function calls.expect(sources)
  for _, old in ipairs(expected) do
    old.buffer:free()
  end
  expected = lists.map(sources, function(source)
    local buffer = buffer_from(source)
    return { buffer = buffer, peak = compare.peak(buffer) }
  end)
  return lists.map(expected, function(each) return each.peak end)
end

---@param check { outputs: occlua.CheckedBuffer[], tolerance: occlua.Tolerance }
---@return string|false difference
function calls.compare(check)
  for i, output in ipairs(check.outputs) do
    local wanted = expected[i]
    local difference = compare.difference(job_buffers[output.buffer], wanted.buffer, check.tolerance, wanted.peak)
    if difference then
      return output.label .. ": " .. difference
    end
  end
  return false
end

---@param part { buffer: integer, first: integer, count: integer }
---@return string bytes
function calls.read(part) return job_buffers[part.buffer]:bytes(part.first, part.count) end

---@param request { observer: string, observation: occlua.Observation }
---@return occlua.Cells
function calls.observe(request) return observers.named(request.observer).observe(workload, request.observation) end

return calls
