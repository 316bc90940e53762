-- The time of a plan's reference, which a run's winner is set against.
local checks = require "occlua.plan.check"
local gpus = require "occlua.gpu"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local tune = require "occlua.tune"

local baseline = {}

---It is one of the rivals, or else it is measured now.
---@param plan occlua.Plan
---@param given occlua.TuneOptions the run's
---@param winner table
---@param rivals occlua.Table
---@return number? time_us
function baseline.time(plan, given, winner, rivals)
  local reference = type(plan.check) == "table" and plan.check.reference
  if not reference or plan.replay or not winner.time_us then
    return nil
  end
  local own = maps.pick(reference, checks.OWN)
  local uncapped = maps.merge(winner, { max_registers = 0, min_blocks = 0 }, reference)
  local p = maps.pick(uncapped, maps.keys(plan.over or {}))
  local row = not next(own) and rivals:where(p)[1]
  if row or given.slurm then -- a login node's GPU isn't the run's to use
    return row and row.time_us or nil
  end
  local gpu = lists.filter(gpus.list(), function(each) return each.name == winner.card end)[1]
  local fixed = maps.pick(reference, lists.filter(maps.keys(reference), function(key) return own[key] == nil end))
  local settings = gpu and { gpus = gpu.index, timeout = given.timeout }
  return settings and tune.run(checks.plan_of(plan), maps.merge(fixed, p), settings).time_us
end

return baseline
