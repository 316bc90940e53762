-- Takes a plan's configurations to their rows: resolved, judged by the model, compiled, and measured.
local checks = require "occlua.plan.check"
local compiles = require "occlua.tune.compiles"
local jobs = require "occlua.plan.job"
local lanes = require "occlua.tune.lane"
local launch = require "occlua.gpu.launch"
local loop = require "occlua.worker.loop"
local measure = require "occlua.tune.measure"
local modules = require "occlua.gpu.modules"
local options = require "occlua.options"
local pack = require "occlua.pack"
local problem = require "occlua.problem"
local tables = require "occlua.tables"
local values = require "occlua.values"

local evaluators = {}

---@class occlua.Setting
---@field plan occlua.Plan
---@field device occlua.Device
---@field arch string
---@field gpus occlua.Gpu[] none in a dry run
---@field jobs integer
---@field timeout number
---@field cutoff number|false

---@class occlua.Evaluator: occlua.Setting
---@field compiles occlua.Compiles
---@field lanes occlua.Pool
---@field best_us number
---@field package resolve fun(p: occlua.Parameters): occlua.Job, occlua.Origin
---@field package compare function?
---@field package started integer
local Evaluator = {}
Evaluator.__index = Evaluator

local KERNEL_CELLS = { "registers", "spill_stores", "spill_loads", "stack", "static_smem", "max_threads" }

---@param setting occlua.Setting
---@return occlua.Evaluator for a `<close>` variable
function evaluators.new(setting)
  local self = setmetatable(tables.merge(setting, { started = 0, best_us = math.huge }), Evaluator)
  self.resolve, self.compare = jobs.resolver(self.plan, self.arch), checks.resolver(self.plan, self.arch)
  self.compiles = compiles.new(self.jobs)
  self.lanes = loop.pool(#self.gpus, function(number) return lanes.new(self.gpus[number], self.timeout) end)
  return self
end

function Evaluator:__close()
  tables.map(self.lanes.made, function(lane) lane:stop() end)
  local _ <close> = self.compiles
end

---@param self occlua.Evaluator
---@param job occlua.Job
---@param code occlua.Code? without it, only the shapes are judged
---@return table cells of the step that holds the fewest warps, with a `status` if one can't launch
local function predict(self, job, code)
  local cells = code and tables.pick(code.kernels[job.steps[1].kernel], KERNEL_CELLS) or {}
  for i, step in ipairs(job.steps) do
    local kernel = code and code.kernels[step.kernel]
    if #self.gpus > 0 and not job.problem and not (step.shape.block and step.shape.grid) then
      problem.raise("the plan gives no %s: state it in launch, or make it a parameter", step.shape.block and "grid" or "block")
    end
    local result = step.shape.block and launch.predict(self.device, kernel, step.shape)
    if result and (not result.launchable or kernel and i == 1) then
      cells = tables.merge(cells, kernel and tables.pick(kernel, KERNEL_CELLS),
        tables.pick(result, { "blocks_per_sm", "occupancy", "limited_by" }))
    end
    if result and not result.launchable then
      return tables.merge(cells, { status = "unlaunchable", message = (#job.steps > 1 and ("step %d: "):format(i) or "") .. result.reason })
    end
  end
  return job.problem and { status = "unlaunchable", message = job.problem } or cells
end

---@param self occlua.Evaluator
---@param job occlua.Job
---@param is_first boolean a mistake is then taken to be the plan's, and raised
---@return table cells with a `status` if it can't run
---@return occlua.Runnable?
---@return occlua.Code?
local function build(self, job, is_first)
  local cells = predict(self, job)
  if cells.status then
    return cells
  end
  local code, wrong = self.compiles:code(job.request)
  if wrong and code.misnamed and is_first and not (type(self.plan.kernel) == "function" or tostring(self.plan.kernel):find "{") then
    problem.raise("%s", wrong)
  elseif wrong then
    return { status = "compile_error", message = wrong }
  end
  cells = predict(self, job, code)
  if cells.status or #self.gpus == 0 and not job.steps[1].args then
    return cells
  end
  local _ = self.gpus[1] and modules.check_arch(self.gpus[1], code.kernels[1])
  local runnable, refusal = problem.try(jobs.runnable, job, code)
  if refusal and is_first then
    problem.raise("%s", refusal)
  end
  return tables.merge(cells, refusal and { status = "unlaunchable", message = refusal }), runnable, code
end

---@param self occlua.Evaluator
---@param trial occlua.Trial
---@param is_first boolean
---@return table cells
local function run_trial(self, trial, is_first)
  local comparison = #self.gpus > 0 and trial.comparison
  if is_first and #self.gpus > 0 then -- contexts and the reference get ready while the first kernels compile
    for _ = 1, #self.gpus do
      loop.spawn(function() self.lanes:with(function(lane) lane:start() end) end)
    end
    local _ = comparison and comparison.reference and loop.spawn(function() self.compiles:code(comparison.reference.request) end)
  end
  local cells, runnable = build(self, trial.job, is_first)
  if cells.status or #self.gpus == 0 then
    return tables.merge({ status = "compiled" }, cells)
  end
  trial.runnable = runnable --[[@as occlua.Runnable]]
  if comparison and comparison.reference then
    local theirs, reference = build(self, comparison.reference, false)
    if theirs.status then
      return tables.merge(cells, measure.reference_failed(comparison, theirs))
    end
    trial.reference = reference
  end
  return tables.merge(cells, self.lanes:with(function(lane)
    local measured = measure.trial(lane, self.plan, trial, function()
      return self.cutoff and self.best_us < math.huge and self.cutoff * self.best_us or nil
    end)
    self.best_us = math.min(self.best_us, measured.time_us or math.huge)
    return measured
  end))
end

---Call it in a task of the loop: it waits for compilers and GPUs.
---@param p occlua.Parameters
---@return table cells of its row, without the parameters
function Evaluator:evaluate(p)
  self.started = self.started + 1
  local is_first, job, origin = self.started == 1, self.resolve(p)
  jobs.check_defines(p, origin, job.request, self.compiles:sources(job.request))
  local trial = { p = p, job = job, origin = origin, comparison = self.compare and self.compare(p, job, origin) }
  if trial.comparison then
    local reference = trial.comparison.reference
    trial.expecting = pack.key { reference and jobs.light(reference) or false, jobs.light { buffers = tables.map(
      trial.comparison.sources, function(source) return type(source) == "table" and source or { source } end) } }
  end
  local cells = run_trial(self, trial, is_first)
  for key, rate in pairs(cells.time_us and { flops = "gflops", bytes = "gbps" } or {}) do
    local amount = jobs.evaluate(self.plan[key], p)
    cells[rate] = amount and options.value(key, values.amount, amount) / cells.time_us / 1e3
  end
  return cells
end

return evaluators
