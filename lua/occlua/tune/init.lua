-- occ.run and occ.tune: they read the plan and the options, and hand the work to this machine or to Slurm.
local execution = require "occlua.tune.execution"
local lists = require "occlua.base.lists"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local space = require "occlua.plan.space"
local tune_settings = require "occlua.tune.settings"

local tune = {}

---Runs, checks and times one configuration.
---@param plan string|occlua.Plan
---@param p occlua.Parameters? those left out are the reference's, or else the first that `where` allows
---@param options occlua.TuneOptions?
---@return table row
function tune.run(plan, p, options)
  local asked = tune_settings.check("occ.run", options)
  if asked.slurm then
    problem.raise "occ.run: slurm is an option of occ.tune"
  end
  local opened = plans.open(plan, asked.changes)
  local settings = tune_settings.complete(opened, asked)
  settings.configurations = { space.complete(opened, p) }
  local row = execution.execute(opened, settings)[1]
  row.winner, row.evaluation = nil, nil
  return row
end

---Compiles, checks and times a plan's configurations, and marks the winner.
---@param plan string|occlua.Plan
---@param options occlua.TuneOptions?
---@return occlua.Table rows
---@return occlua.Tuning summary
function tune.tune(plan, options)
  local asked = tune_settings.check("occ.tune", options)
  local opened = plans.open(plan, asked.changes)
  local t, summary
  if asked.slurm then
    t, summary = require("occlua.slurm").tune(opened, plan, asked)
  else
    local settings = tune_settings.complete(opened, asked)
    if settings.configurations then
      settings.configurations = lists.map(settings.configurations, function(p) return space.complete(opened, p) end)
    end
    t, summary = execution.execute(opened, settings)
  end
  return t, summary
end

return tune
