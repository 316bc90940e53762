-- The calls of a GPU worker: the one place where jobs run.
local buffers = require "occlua.gpu.buffer"
local compare = require "occlua.gpu.compare"
local gpus = require "occlua.gpu"
local helpers = require "occlua.gpu.helpers"
local launch = require "occlua.gpu.launch"
local modules = require "occlua.gpu.modules"
local tables = require "occlua.base.tables"
local timer = require "occlua.gpu.timer"

local calls = {}

local FEW_SAMPLES, CLEAR_MARGIN = 3, 1.05

---A job with its code, and its arguments as bytes.
---@class occlua.Runnable
---@field image string|false false if the worker keeps it
---@field kept string? a name to keep its code loaded under, as other jobs share it
---@field forget boolean? unload all that was kept
---@field buffers table[] recipes; those of `data` lack their bytes if the previous job had them too
---@field symbols table<string, table>
---@field steps { kernel: occlua.KernelFacts, shape: table, args: occlua.Bytes[] }[]

---@type occlua.Gpu
local gpu
---@type occlua.Buffer[] the latest job's
local live = {}
---@type table<string, occlua.Buffer> untouched copies of its `data`, by digest
local originals = {}
---@type { buffer: occlua.Buffer, peak: number }[] what outputs should hold
local wanted = {}
---@type table<string, { image: string }> by the name that it is kept under; "" is the latest job's own
local loaded = {}
---@type any[] the latest job's launches
local launches = {}

---Gives every buffer its first contents. Memory that is the right size already is used again.
---@param recipes table[]
local function restore(recipes)
  local kept = {}
  for i = 1, math.max(#recipes, #live) do
    local recipe, old = recipes[i], live[i]
    if old and not (recipe and old.type == recipe.type and old.count == recipe.count and old.memory:address()) then
      old:free()
      live[i] = nil
    end
  end
  for i, recipe in ipairs(recipes) do
    live[i] = live[i] or buffers.allocate(gpu, recipe.type, recipe.count)
    if recipe.digest then
      kept[recipe.digest] = kept[recipe.digest] or originals[recipe.digest] or buffers.new(gpu, recipe)
      assert(live[i].memory:copy(0, kept[recipe.digest].memory))
    else
      buffers.make(live[i], recipe)
    end
  end
  for digest, original in pairs(originals) do
    if not kept[digest] then
      original:free()
    end
  end
  originals = kept
end

---Code is loaded anew for each job, which resets its variables, unless it is kept.
---@param job occlua.Runnable
---@return any[] launches
local function prepare(job)
  for name, code in pairs(loaded) do
    if name == "" or job.forget then
      modules.unload(code)
      loaded[name] = nil
    end
  end
  local code = loaded[job.kept] or { image = job.image }
  loaded[job.kept or ""] = code
  launch.fill_symbols(modules.load(gpu, code), job.symbols, live)
  return tables.map(
    job.steps,
    function(step) return launch.prepare(gpu, code, step.kernel, step.shape, step.args, live) end
  )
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
---@return number microseconds
function calls.run(job)
  restore(job.buffers)
  launches = prepare(job)
  return timer.sample(gpu, launches, 1)
end

---Sets what outputs should hold.
---@param sources (integer|table)[] for each, a buffer of the latest job, or a recipe
---@return number[] peaks
function calls.expect(sources)
  tables.map(wanted, function(old) old.buffer:free() end)
  wanted = tables.map(sources, function(source)
    local from = live[source]
    local buffer = from and buffers.allocate(gpu, from.type, from.count) or buffers.new(gpu, source)
    if from then
      assert(buffer.memory:copy(0, from.memory))
    end
    return { buffer = buffer, peak = compare.peak(buffer) }
  end)
  return tables.map(wanted, function(each) return each.peak end)
end

---@param given { outputs: { buffer: integer, label: string }[], tolerance: occlua.Tolerance }
---@return string|false difference
function calls.compare(given)
  for i, output in ipairs(given.outputs) do
    local difference = compare.difference(live[output.buffer], wanted[i].buffer, given.tolerance, wanted[i].peak)
    if difference then
      return output.label .. ": " .. difference
    end
  end
  return false
end

---@param given { buffer: integer, first: integer?, count: integer? }
---@return string bytes
function calls.read(given) return live[given.buffer]:bytes(given.first, given.count) end

---Times the latest job. With a `cutoff_us` it gets a few samples, and only one if that is slower.
---@param given { first_us: number, cutoff_us: number?, flush_l2: boolean?, seconds: number? }
---@return occlua.Timing
function calls.time(given)
  if not given.cutoff_us then
    return timer.measure(gpu, launches, given)
  end
  local runs, samples = given.flush_l2 and 1 or timer.runs_for(launches, given.first_us), {}
  -- The checked run is the sample, unless it was so short, or so near, that starting cold may have decided.
  if runs == 1 and not given.flush_l2 and given.first_us > CLEAR_MARGIN * given.cutoff_us then
    return timer.summarize({ given.first_us }, 1)
  end
  repeat
    samples[#samples + 1] = timer.sample(gpu, launches, runs, given.flush_l2)
    runs = given.flush_l2 and 1 or timer.runs_for(launches, samples[#samples])
  until #samples == FEW_SAMPLES or samples[1] > (runs > 1 and CLEAR_MARGIN or 1) * given.cutoff_us
  return timer.summarize(samples, runs)
end

return calls
