-- Takes a plan's configurations to their cells: resolved, judged by the model, compiled, and measured.
local checks = require "occlua.plan.check"
local explain = require "occlua.compile.explain"
local identity = require "occlua.plan.identity"
local jobs = require "occlua.plan.job"
local lanes = require "occlua.tune.lane"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local loop = require "occlua.process.loop"
local maps = require "occlua.base.maps"
local measure = require "occlua.tune.measure"
local modules = require "occlua.gpu.modules"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local toolkit = require "occlua.compile.toolkit"
local values = require "occlua.base.values"

local evaluators = {}

---@class occlua.Evaluator: occlua.Target, occlua.Backend
---@field plan occlua.Plan
---@field resolve fun(p: occlua.Parameters): occlua.Job, occlua.Origin
---@field package compiles occlua.Compiles
---@field package lanes occlua.Pool
---@field package compare function?
---@field package timed boolean
---@field package setting table what every job's key depends on
---@field package host_code string the key of the plan's `check` and `finish` functions
---@field package alike table<string, { line: occlua.Line, cells: table? }>
---@field package started boolean?
local Evaluator = {}
Evaluator.__index = Evaluator

local KERNEL_CELLS = { "registers", "spill_stores", "spill_loads", "stack", "static_smem", "max_threads" }

---@param plan occlua.Plan
---@param target occlua.Target
---@param compiles occlua.Compiles
---@param given { timeout: number, time: boolean? }
---@return occlua.Evaluator
function evaluators.new(plan, target, compiles, given)
  local self = setmetatable(maps.merge(target, { plan = plan, compiles = compiles, alike = {} }), Evaluator)
  self.resolve, self.compare = jobs.resolver(plan, self.arch), checks.resolver(plan, self.arch)
  self.lanes = loop.pool(#self.gpus, function(number) return lanes.new(self.gpus[number], given.timeout) end)
  self.card, self.timed = self.device.name, #self.gpus > 0 and given.time ~= false
  self.mode = #self.gpus == 0 and "dry" or self.timed and "timed" or "checked"
  self.compiler = toolkit.identity().versions
  self.driver = #self.gpus > 0 and require("occlua.gpu").driver() or nil
  self.setting = {
    self.mode,
    self.compiler,
    #self.gpus == 0 and not require("occlua.gpu").behind(self.device) and maps.merge(self.device),
    plan.flush_l2 or false,
  }
  local functions = { type(plan.check) == "function" and plan.check, plan.finish or false }
  self.host_code = pack.key(identity.of_function(functions))
  return self
end

function Evaluator:close()
  tables.map(self.lanes.made, function(lane) lane:stop() end)
end

---@param self occlua.Evaluator
---@param job occlua.Job
---@param code occlua.Code? without it, only the shapes are judged
---@return table cells of the step with the most threads, or of one that can't launch, and then with a `status`
local function predict(self, job, code)
  if job.problem then
    return { status = "unlaunchable", message = job.problem }
  end
  local main, most = nil, 0
  for i, step in ipairs(job.steps) do
    if #self.gpus > 0 and not (step.shape.block and step.shape.grid) then
      problem.raise(
        "the plan gives no %s: state it in launch, or make it a parameter",
        step.shape.block and "grid" or "block"
      )
    end
    if step.args and not step.shape.grid then
      problem.warn "the plan gives no grid, so it can be compiled but not run"
    end
    local kernel = code and code.kernels[step.kernel] or job.needs
    local result = step.shape.block and launch.predict(self.device, kernel, step.shape) or {}
    local cells = maps.merge(
      maps.pick(kernel or {}, KERNEL_CELLS),
      maps.pick(result, { "blocks_per_sm", "occupancy", "limited_by" })
    )
    if result.reason then
      return maps.merge(
        cells,
        { status = "unlaunchable", message = (#job.steps > 1 and ("step %d: "):format(i) or "") .. result.reason }
      )
    end
    local work = step.shape.block
        and step.shape.grid
        and 1.0 * values.volume(step.shape.block) * values.volume(step.shape.grid)
      or 0
    if work >= most then
      main, most = work > most and cells or main or cells, work
    end
  end
  return main or {}
end

---@param kernel any as a plan or its reference gives it
---@return boolean whether it is the same name for every configuration
local function is_fixed(kernel) return type(kernel) ~= "function" and not tostring(kernel):find "{" end

---@param self occlua.Evaluator
---@param job occlua.Job
---@param is_first boolean a mistake is then taken to be the plan's, and raised
---@param p occlua.Parameters? those that the source mustn't override
---@return table cells with a `status` if it can't run
---@return occlua.Runnable?
---@return occlua.Code?
local function build(self, job, is_first, p)
  local cells = predict(self, job)
  if cells.status then
    return cells
  end
  local code, wrong = self.compiles:code(job.request)
  if wrong and code.misnamed and is_first and is_fixed(self.plan.kernel) then
    problem.raise("%s", wrong)
  elseif wrong then
    return { status = "compile_error", message = wrong, transient = code.transient }, nil, code
  end
  local _, overridden = explain.overridden(job.request, code.log)
  if p and p[overridden] ~= nil then
    local advice = "put that #define between #ifndef and #endif, or leave its header out"
    problem.raise("%s can't be tuned while the source overrides it; %s", overridden, advice)
  end
  cells = predict(self, job, code)
  if cells.status or #self.gpus == 0 and not job.steps[1].args then
    return cells
  elseif self.gpus[1] then
    modules.check_arch(self.gpus[1], code.kernels[1])
  end
  local runnable, refusal = problem.try(jobs.runnable, job, code)
  if refusal and is_first then
    problem.raise("%s", refusal)
  end
  return maps.merge(cells, refusal and { status = "unlaunchable", message = refusal }), runnable, code
end

---@param p occlua.Parameters
---@return occlua.Trial
function Evaluator:prepare(p)
  local job, origin = self.resolve(p)
  jobs.check_defines(p, origin, job.request, self.compiles:sources(job.request))
  local comparison = self.compare and self.compare(p, job, origin)
  local expecting = comparison
    and identity.of_expected(comparison, function(request) return self.compiles:sources(request) end)
  return { p = p, job = job, origin = origin, comparison = comparison, expecting = expecting }
end

---@param trial occlua.Trial
---@return table<string, any> parts all that its result depends on, but the card
function Evaluator:describe(trial)
  local found, comparison = self.compiles:sources(trial.job.request), trial.comparison
  local parts = identity.parts(trial.job, found)
  if not found.complete then -- only the code tells whether a header changed
    parts.source = { parts.source, self.compiles:code(trial.job.request).fingerprint }
  end
  parts.check = {
    trial.expecting or false,
    comparison and comparison.outputs or false,
    comparison and comparison.tolerance or false,
    self.host_code,
    (type(self.plan.check) == "function" or self.plan.finish) and trial.p or false,
  }
  parts.setting = self.setting
  return parts
end

---Gets the contexts and the reference ready while the first kernels compile.
---@param self occlua.Evaluator
---@param trial occlua.Trial
local function start(self, trial)
  for _ = 1, #self.gpus do
    loop.spawn(function()
      self.lanes:with(function(lane) lane:start() end)
    end)
  end
  local reference = #self.gpus > 0 and trial.comparison and trial.comparison.reference
  if reference then
    loop.spawn(function() self.compiles:code(reference.request) end)
  end
end

---Code and a launch that are identical to an earlier trial's share its measurement.
---@param self occlua.Evaluator
---@param trial occlua.Trial
---@param key string?
---@param cutoff fun(): number?
---@return table cells
local function measure_once(self, trial, key, cutoff)
  local entry = self.alike[key]
  if not entry then
    entry = { line = loop.line() }
    self.alike[key or ""] = key and entry
    entry.cells = self.lanes:with(
      function(lane) return measure.trial(lane, self.plan, trial, self.timed and cutoff) end
    )
    entry.line:wake(true)
  elseif not entry.cells then
    entry.line:wait()
  end
  return entry.cells
end

---Call it in a task of the loop: it waits for compilers and GPUs.
---@param trial occlua.Trial
---@param cutoff fun(): number? the time past which it is a clear loser
---@return table cells
function Evaluator:evaluate(trial, cutoff)
  local is_first = not self.started
  if is_first then
    self.started = true
    start(self, trial)
  end
  local cells, runnable, code = build(self, trial.job, is_first, trial.p)
  if cells.status or not (runnable and code) then
    return maps.merge({ status = "compiled" }, cells)
  end
  trial.runnable = runnable
  local comparison = trial.comparison
  if comparison and comparison.reference then
    local theirs, reference, their_code = build(self, comparison.reference, false)
    local own_name = self.plan.check.reference.kernel
    if their_code and their_code.misnamed and own_name and is_fixed(own_name) then
      problem.raise("check: reference: %s", theirs.message)
    elseif theirs.status then
      return maps.merge(cells, measure.reference_failed(comparison, theirs))
    end
    trial.reference = reference
  end
  if #self.gpus == 0 then
    return maps.merge({ status = "compiled" }, cells)
  end
  local key = not (type(self.plan.check) == "function" or self.plan.finish)
    and pack.key {
      code.fingerprint,
      cells,
      maps.merge(jobs.light(runnable), { image = false }),
      trial.expecting or false,
      comparison and comparison.outputs or false,
    }
  return maps.merge(cells, measure_once(self, trial, key or nil, cutoff))
end

---Times configurations in turn, round after round, on one card.
---@param configurations occlua.Parameters[]
---@param rounds integer
---@return (number[]|occlua.Failure)[] samples of each
function Evaluator:race(configurations, rounds)
  local runnables, results = {}, {}
  for i, p in ipairs(configurations) do
    local cells, runnable = build(self, (self.resolve(p)), false)
    runnables[i], results[i] = runnable, cells.status and cells or {}
  end
  return self.lanes:with(function(lane)
    for round = 1, rounds do
      for place = 1, #configurations do
        local i = (place + round) % #configurations + 1 -- so that none always follows the same one
        if not results[i].status then
          local time_us, failure = measure.again(lane, self.plan, runnables[i])
          results[i] = failure or lists.concat(results[i], { time_us })
        end
      end
    end
    return results
  end)
end

return evaluators
