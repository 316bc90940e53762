-- Takes a plan's configurations to their outcomes on one model of card: resolved, built and, unless the run is dry,
-- measured. A configuration's failure costs its row; a mistake of the plan's ends the run.
local builds = require "occlua.tune.build"
local bytecode = require "occlua.plan.bytecode"
local checks = require "occlua.plan.check"
local gpu_workers = require "occlua.tune.gpu_worker"
local gpus = require "occlua.gpu"
local identity = require "occlua.plan.identity"
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local loop = require "occlua.process.loop"
local macros = require "occlua.plan.macros"
local maps = require "occlua.base.maps"
local measure = require "occlua.tune.measure"
local observers = require "occlua.tune.observers"
local outcomes = require "occlua.results.outcome"
local pack = require "occlua.base.pack"
local plans = require "occlua.plan"
local pools = require "occlua.process.pool"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"
local shared = require "occlua.process.shared"
local system = require "occlua.native.system"
local toolkit = require "occlua.compile.toolkit"

local evaluators = {}

---A configuration with its job and its check, before anything is compiled.
---@class occlua.Trial
---@field p occlua.Parameters
---@field job occlua.Job
---@field origin occlua.Origin
---@field comparison occlua.Comparison?
---@field expected_key string? of what its outputs are compared with

---@class occlua.Evaluator: occlua.Backend
---@field resolve occlua.Resolver
---@field package plan occlua.Plan
---@field package target occlua.Target
---@field package compiles occlua.Compiles
---@field package resolve_check occlua.CheckResolver?
---@field package workers occlua.Pool
---@field package observers string[]
---@field package measurements occlua.SharedWork
---@field package versions occlua.Cells the `driver` and the `compiler`
---@field package setting table what every job's key depends on
---@field package host_code string the key of the plan's `check` and `finish` functions
---@field package created number
---@field package has_begun boolean?
local Evaluator = {}
Evaluator.__index = Evaluator

---@param target occlua.Target
---@param observer_names string[]
---@return "dry"|"timed"|"checked"
local function mode_of(target, observer_names)
  if target.is_dry then
    return "dry"
  end
  return lists.contains(observer_names, "time") and "timed" or "checked"
end

---A part of every key, and so of the store's format. Observers other than the time are named only where they are used.
---@param self occlua.Evaluator
---@return table
local function setting_of(self)
  local device = self.target.device
  local is_described = self.target.is_dry and not gpus.behind(device) -- a real card is known by its name
  local setting = { self.mode, self.versions.compiler, is_described and maps.copy(device), self.plan.flush_l2 or false }
  local others = lists.filter(self.observers, function(name) return name ~= "time" end)
  if #others > 0 then
    setting.observers = others
  end
  return setting
end

---@param plan occlua.Plan
---@param target occlua.Target
---@param compiles occlua.Compiles
---@param settings occlua.TuneOptions
---@return occlua.Evaluator
function evaluators.new(plan, target, compiles, settings)
  local check_function = type(plan.check) == "function" and plan.check
  local self = setmetatable({
    plan = plan,
    target = target,
    compiles = compiles,
    card = target.device.name,
    resolve = jobs.resolver(plan, target.arch),
    resolve_check = checks.resolver(plan, target.arch),
    workers = pools.new(#target.gpus, function(i) return gpu_workers.new(target.gpus[i], settings.timeout) end),
    observers = {},
    measurements = shared.new(),
    versions = { compiler = toolkit.identity().versions },
    host_code = pack.key(bytecode.describe { check_function, plan.finish or false }),
    created = system.now(),
  }, Evaluator)
  if not target.is_dry then
    self.observers = observers.wanted(plan, settings)
    self.versions.driver = gpus.driver()
  end
  self.mode = mode_of(target, self.observers)
  self.setting = setting_of(self)
  return self
end

function Evaluator:close()
  for _, worker in ipairs(self.workers.items) do
    worker:stop()
  end
end

---@param p occlua.Parameters
---@return occlua.Trial
function Evaluator:prepare(p)
  local job, origin = self.resolve(p)
  macros.check(p, origin, job.request, self.compiles.sources_of(job.request))
  local trial = { p = p, job = job, origin = origin }
  if self.resolve_check then
    trial.comparison = self.resolve_check(p, job, origin)
    trial.expected_key = identity.of_expected(trial.comparison, self.compiles.sources_of)
  end
  return trial
end

---@param trial occlua.Trial
---@return occlua.JobParts parts all that its outcome depends on, but the card
function Evaluator:describe(trial)
  local text, comparison = self.compiles.sources_of(trial.job.request), trial.comparison or {}
  local parts = identity.parts(trial.job, text)
  if not text.complete then -- only the code tells whether a header changed
    parts.source = { parts.source, self.compiles:code(trial.job.request).fingerprint }
  end
  parts.check = {
    trial.expected_key or false,
    comparison.outputs or false,
    comparison.tolerance or false,
    self.host_code,
    plans.runs_on_host(self.plan) and trial.p,
  }
  parts.setting = self.setting
  return parts
end

---Gets the contexts and the reference ready while the first kernels compile.
---@param self occlua.Evaluator
---@param trial occlua.Trial
local function start_early(self, trial)
  for _ in ipairs(self.target.gpus) do
    loop.spawn(function()
      self.workers:with(function(worker) worker:start() end)
    end)
  end
  local reference = trial.comparison and trial.comparison.reference
  if reference and not self.target.is_dry then
    loop.spawn(function() self.compiles:code(reference.request) end)
  end
end

---@param kernel any as a plan or its reference gives it
---@return boolean whether it is the same name for every configuration
local function is_fixed(kernel) return type(kernel) ~= "function" and not tostring(kernel):find "{" end

---In the first configuration, a wrong name or wrong arguments are taken to be the plan's mistake.
---@param self occlua.Evaluator
---@param trial occlua.Trial
---@return occlua.Build
local function build_trial(self, trial)
  local is_first = not self.has_begun
  if is_first then
    self.has_begun = true
    start_early(self, trial)
  end
  local build = builds.make(self.compiles, self.target, trial.job, trial.p)
  if is_first and (build.has_wrong_arguments or (build.is_misnamed and is_fixed(self.plan.kernel))) then
    problem.raise("%s", build.failure.message)
  end
  return build
end

---@param self occlua.Evaluator
---@param comparison occlua.Comparison?
---@return occlua.Runnable? reference
---@return occlua.Failure?
local function build_reference(self, comparison)
  if not comparison or not comparison.reference then
    return nil
  end
  local build = builds.make(self.compiles, self.target, comparison.reference)
  local own_name = self.plan.check.reference.kernel
  if build.is_misnamed and own_name and is_fixed(own_name) then
    problem.raise("check: reference: %s", build.failure.message)
  elseif build.failure then
    return nil, measure.reference_failed(comparison, build.failure)
  end
  return build.runnable
end

---Identical code with an identical launch and check is measured once, unless the plan's own functions see each row.
---@param self occlua.Evaluator
---@param build occlua.Build
---@param measurement occlua.Measurement
---@return occlua.Measured
local function measure_once(self, build, measurement)
  local function take()
    return self.workers:with(function(worker) return measure.first(worker, measurement) end)
  end
  if plans.runs_on_host(self.plan) then
    return take()
  end
  local trial, runnable = measurement.trial, measurement.runnable
  local key = pack.key {
    code = build.code.fingerprint,
    resources = build.cells,
    launches = runnable.bound,
    buffers = lists.map(runnable.buffers, recipes.without_data),
    expected = trial.expected_key,
    outputs = trial.comparison and trial.comparison.outputs,
  }
  return self.measurements:get(key, take)
end

---@param self occlua.Evaluator
---@param trial occlua.Trial
---@param cutoff fun(): number?
---@return occlua.Cells cells with a `status`, unless it failed
---@return occlua.Failure?
local function cells_of(self, trial, cutoff)
  local build = build_trial(self, trial)
  if build.failure then
    return build.cells, build.failure
  elseif not build.runnable then
    return maps.merge(build.cells, { status = "compiled" })
  end
  local reference, failure = build_reference(self, trial.comparison)
  if failure then
    return build.cells, failure
  elseif self.target.is_dry then
    return maps.merge(build.cells, { status = "compiled" })
  end
  local measured = measure_once(self, build, {
    plan = self.plan,
    trial = trial,
    runnable = build.runnable,
    reference = reference,
    observers = self.observers,
    cutoff = cutoff,
  })
  return maps.merge(build.cells, measured.cells, { status = "ok" }), measured.failure
end

---Call it in a task of the loop: it waits for compilers and GPUs.
---@param trial occlua.Trial
---@param cutoff fun(): number? the time past which it is a clear loser
---@return occlua.Outcome
function Evaluator:evaluate(trial, cutoff)
  local cells, failure = cells_of(self, trial, cutoff)
  cells = maps.merge(cells, self.versions, { elapsed_s = math.floor(1e3 * (system.now() - self.created)) / 1e3 })
  if failure then
    return outcomes.failed(trial.p, cells, failure)
  end
  return { parameters = trial.p, cells = cells }
end

---Times configurations in turn, round after round, on one card.
---@param configurations occlua.Parameters[]
---@param rounds integer
---@return { samples: number[], failure: occlua.Failure? }[] results of each
function Evaluator:time_in_turn(configurations, rounds)
  local entrants = lists.map(configurations, function(p)
    local build = builds.make(self.compiles, self.target, (self.resolve(p)))
    return { runnable = build.runnable, failure = build.failure, samples = {} }
  end)
  self.workers:with(function(worker)
    for round = 1, rounds do
      for place = 1, #entrants do
        local entrant = entrants[(place + round) % #entrants + 1] -- so that none is always the first
        if not entrant.failure then
          entrant.samples[round], entrant.failure = measure.again(worker, self.plan, entrant.runnable)
        end
      end
    end
  end)
  return entrants
end

return evaluators
