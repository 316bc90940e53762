-- The outcomes of one model of card: each configuration comes from the store, or else from the backend and goes into
-- the store before anyone sees it.
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local outcomes = require "occlua.results.outcome"
local pack = require "occlua.base.pack"
local parameters = require "occlua.plan.parameters"
local ranking = require "occlua.results.ranking"
local statuses = require "occlua.results.statuses"
local values = require "occlua.base.values"

local runs = {}

---The column that each of a plan's amounts of work gives.
local RATES = { flops = "gflops", bytes = "gbps" }

---What gives a configuration its outcome: an evaluator, or a replay of recorded rows.
---@class occlua.Backend
---@field card string
---@field mode "timed"|"checked"|"dry"|"replay"
---@field is_instant boolean? an outcome costs nothing, and waits for nothing
---@field prepare fun(self, p: occlua.Parameters): table
---@field describe fun(self, trial: table): occlua.JobParts
---@field evaluate fun(self, trial: table, cutoff: fun(): number?): occlua.Outcome
---@field time_in_turn? fun(self, configurations: occlua.Parameters[], rounds: integer): table[]
---@field close fun(self)

---@class occlua.RunFields
---@field plan occlua.Plan
---@field backend occlua.Backend
---@field settings occlua.TuneOptions
---@field sizes string[]
---@field store occlua.Store?
---@field on_outcome (fun(outcome: occlua.Outcome))?

---@class occlua.Run: occlua.RunFields
---@field outcomes occlua.Outcome[] as they finished
---@field objective (fun(row: table): number?)?
---@field package best_us table<string, number> by problem size
local Run = {}
Run.__index = Run

---@param fields occlua.RunFields
---@return occlua.Run
function runs.new(fields)
  local objective = fields.settings.objective or fields.plan.objective
  return setmetatable(maps.merge(fields, { outcomes = {}, best_us = {}, objective = objective }), Run)
end

---Adds the columns that follow from a time. A dry run has none, but the plan's amounts are still checked.
---@param cells occlua.Cells
---@param p occlua.Parameters
function Run:add_rates(cells, p)
  if not cells.time_us and cells.status ~= "compiled" then
    return
  end
  for key, column in pairs(RATES) do
    local amount = parameters.evaluate(self.plan[key], p)
    if amount then
      options.value(key, values.amount, amount)
    end
    if amount and cells.time_us then
      cells[column] = amount / cells.time_us / 1e3
    end
  end
end

---@param self occlua.Run
---@param outcome occlua.Outcome
local function add_objective(self, outcome)
  outcome.cells.objective = nil
  if self.objective and statuses.is_sound(outcome.cells.status) then
    local score = self.objective(outcomes.row(outcome))
    local is_nan = score ~= score
    if score ~= nil and not is_nan then
      outcome.cells.objective = options.value("the objective", values.number, score)
    end
  end
end

---A failure is tried again when that is asked for, when it was the machine's, or when there is more time now.
---@param self occlua.Run
---@param outcome occlua.Outcome from the store
---@return boolean
local function is_worth_retrying(self, outcome)
  if statuses.is_sound(outcome.cells.status) then
    return false
  end
  local has_more_time = outcome.timeout ~= nil and outcome.timeout < self.settings.timeout
  return self.settings.retry or outcome.is_transient or has_more_time
end

---@param self occlua.Run
---@param key string
---@param p occlua.Parameters
---@return occlua.Outcome?
local function recall(self, key, p)
  local outcome = self.store:find(key, self.backend.card, p)
  if not outcome or is_worth_retrying(self, outcome) then
    return nil
  end
  -- A strategy never sees the finals, so that a resumed search takes the same path.
  outcome.earlier_final, outcome.final = outcome.final, nil
  outcome.is_reused = true
  return outcome
end

---@param self occlua.Run
---@param size string
---@return number? microseconds past which a configuration of that problem size is a clear loser
local function cutoff_for(self, size)
  if self.settings.cutoff and self.best_us[size] then
    return self.settings.cutoff * self.best_us[size]
  end
end

---Call it in a task of the loop.
---@param p occlua.Parameters
---@param order integer its place among the rows
---@param evaluation integer how many were asked for before it, and it
---@return occlua.Outcome
function Run:evaluate(p, order, evaluation)
  local backend, size = self.backend, ranking.problem_of(p, self.sizes)
  local trial = backend:prepare(p)
  local key = self.store and pack.key(backend:describe(trial))
  local outcome = key and recall(self, key, p)
  if not outcome then
    outcome = backend:evaluate(trial, function() return cutoff_for(self, size) end)
    outcome.is_reused = false
  end

  outcome.key, outcome.card, outcome.order = key, backend.card, order
  outcome.cells.evaluation = evaluation
  self:add_rates(outcome.cells, p)
  add_objective(self, outcome)
  if outcome.cells.time_us then
    self.best_us[size] = math.min(self.best_us[size] or math.huge, outcome.cells.time_us)
  end

  table.insert(self.outcomes, outcome)
  if self.store then
    self.store:save(outcome, outcome.is_reused or backend.is_instant)
  end
  if self.on_outcome then
    self.on_outcome(outcome)
  end
  return outcome
end

return runs
