-- The rows of one card: each configuration from the store, or else from the backend and into the store.
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local pack = require "occlua.base.pack"
local results = require "occlua.results"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local runs = {}

local RATES = { flops = "gflops", bytes = "gbps" }

---What gives a configuration its cells: an evaluator, or recorded rows.
---@class occlua.Backend
---@field card string
---@field mode "timed"|"checked"|"dry"|"replay"
---@field driver string?
---@field compiler string?
---@field prepare fun(self, p: occlua.Parameters): table
---@field describe fun(self, trial: table): table<string, any>
---@field evaluate fun(self, trial: table, cutoff: fun(): number?): table
---@field race? fun(self, configurations: occlua.Parameters[], rounds: integer): table[]
---@field close fun(self)

---@class occlua.Entry
---@field p occlua.Parameters
---@field row table
---@field order integer its place in the result
---@field key string? in the store
---@field cells table? as stored, for a row that may yet be a finalist

---@class occlua.Run
---@field plan occlua.Plan
---@field backend occlua.Backend
---@field given occlua.TuneOptions
---@field sizes string[]
---@field store occlua.Store?
---@field entries occlua.Entry[] as they finished
---@field on_row (fun(row: table))?
---@field package best_us table<string, number> by problem size
---@field package started number
local Run = {}
Run.__index = Run

---@param fields table
---@return occlua.Run
function runs.new(fields)
  return setmetatable(maps.merge(fields, { entries = {}, best_us = {}, started = system.now() }), Run)
end

---@param p occlua.Parameters
---@return string size the same for configurations that may be ranked together
function Run:group_of(p) return results.size_of(p, self.sizes) end

---Adds what follows from a row's time.
---@param row table
---@param p occlua.Parameters
function Run:derive(row, p)
  local plan, objective = self.plan, self.given.objective or self.plan.objective
  for key, rate in pairs((row.time_us or row.status == "compiled") and RATES or {}) do
    local amount = jobs.evaluate(plan[key], p)
    amount = amount and options.value(key, values.amount, amount)
    row[rate] = amount and row.time_us and amount / row.time_us / 1e3 or row[rate]
  end
  row.objective = nil
  if objective and results.is_sound(row) then
    local score = objective(maps.merge(row))
    row.objective = score ~= nil and score == score and options.value("the objective", values.number, score) or nil
  end
end

---A failure is tried again when that is asked for, when it was the machine's, or when there is more time now.
---@param self occlua.Run
---@param key string
---@return table? cells
local function recall(self, key)
  local cells = self.store and self.store:find(key, self.backend.card)
  if not cells or results.is_sound(cells) then
    return cells
  end
  local may_pass = self.given.retry or cells.transient or (cells.timeout or math.huge) < self.given.timeout
  return not may_pass and cells or nil
end

---@param p occlua.Parameters
---@param order integer
---@param evaluation integer how many were asked for before it, and it
---@return occlua.Entry
function Run:evaluate(p, order, evaluation)
  local backend, group, ratio = self.backend, self:group_of(p), self.given.cutoff
  local trial = backend:prepare(p)
  local key = self.store and pack.key(backend:describe(trial))
  local cells = key and recall(self, key) or nil
  local reused = cells ~= nil
  if cells == nil then
    cells = backend:evaluate(
      trial,
      function() return ratio and self.best_us[group] and ratio * self.best_us[group] or nil end
    )
    cells.timeout = cells.status == "timed_out" and backend.mode ~= "replay" and self.given.timeout or nil
    cells.driver, cells.compiler = backend.driver or cells.driver, backend.compiler or cells.compiler
    cells.elapsed_s = backend.mode ~= "replay" and math.floor(1e3 * (system.now() - self.started)) / 1e3 or nil
  end
  local row = maps.merge(cells, { reused = reused, card = backend.card, evaluation = evaluation })
  row.timeout, row.final, row.transient = nil, nil, nil
  for name, value in pairs(p) do
    row[name] = values.label(value)
  end
  self:derive(row, p)
  self.best_us[group] = row.time_us and math.min(self.best_us[group] or math.huge, row.time_us) or self.best_us[group]
  local entry = { p = p, row = row, order = order, key = key, cells = backend.race and key and cells or nil }
  self.entries[#self.entries + 1] = entry
  if key then
    self:save(entry, cells, reused or backend.mode == "replay")
  end
  if self.on_row then
    self.on_row(row)
  end
  return entry
end

---@param entry occlua.Entry
---@param cells table
---@param can_wait boolean? losing it would cost nothing
function Run:save(entry, cells, can_wait)
  local stored = maps.merge(cells, not cells.final and maps.pick(entry.row, { "gflops", "gbps" }) or nil)
  stored.objective, stored.evaluation = entry.row.objective, entry.row.evaluation
  self.store:put(entry.key, self.backend.card, maps.pick(entry.row, maps.keys(entry.p)), stored, can_wait)
end

---@return occlua.Entry[][] entries that can win, for each problem size, the best first
function Run:rankings()
  local groups, rankings = {}, {}
  for _, entry in ipairs(self.entries) do
    if results.score(entry.row) then
      local group = self:group_of(entry.p)
      groups[group] = groups[group] or {}
      table.insert(groups[group], entry)
    end
  end
  for i, group in ipairs(maps.keys(groups)) do
    rankings[i] = lists.least(groups[group], 64, function(entry) return results.score(entry.row), entry.order end)
  end
  return rankings
end

return runs
