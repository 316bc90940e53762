-- What a store keeps of a run's plan, so that it can later tell this plan's rows from those of an edited one.
local environment = require "occlua.plan.environment"
local history = require "occlua.store.history"
local json = require "occlua.base.json"
local outcomes = require "occlua.results.outcome"
local pack = require "occlua.base.pack"
local partition = require "occlua.plan.partition"
local plans = require "occlua.plan"

local records = {}

local MOST_ROWS_COMPARED = 20000

---@param run occlua.Run
---@param whole occlua.Space
---@return table<string, string> keys of the parts of one configuration's job
local function parts_of(run, whole)
  local listed = run.settings.configurations
  local parts = run.backend:describe(run.backend:prepare(listed and listed[1] or whole:example()))
  -- The compilers and the architecture are left out, as the shards of one plan may differ in those.
  parts.setting, parts.needs = nil, nil
  if parts.options then
    parts.options.arch = false
  end
  local keys = {}
  for name, part in pairs(parts) do
    keys[name] = pack.key(part)
  end
  return keys
end

---A run that evaluates only some configurations leaves the others' rows as they were. Those still count only if the
---plan allows them and gives them the same job, and an edit may touch no configuration but theirs.
---@param run occlua.Run
---@param whole occlua.Space
---@param record occlua.PlanRecord
---@return boolean whether an earlier run of what looks like the same plan has a row that this one wouldn't give
local function contradicts_earlier_runs(run, whole, record)
  local runs = run.store:runs()
  local outdated = history.outdated(run.store, runs, { id = math.maxinteger, plan = record })
  local compared = 0
  for row in run.store:rows "parameters, card, job, run" do
    if not outdated[row.run] and row.card == run.backend.card and not history.is_old(row.job) then
      local labels = json.decode(row.parameters, run.store.path)
      local point = whole:point_of(labels)
      if point and not whole:allows(point) then
        return true
      elseif point and pack.key(run.backend:describe(run.backend:prepare(whole:at(point)))) ~= row.job then
        return true
      end
      compared = compared + 1
      if compared == MOST_ROWS_COMPARED then
        break
      end
    end
  end
  return false
end

---Call it in a task of the loop, before any configuration is evaluated.
---@param run occlua.Run
---@param whole occlua.Space
---@return occlua.PlanRecord
function records.of_run(run, whole)
  local plan, settings = run.plan, run.settings
  local record = {
    mode = run.backend.mode,
    parameters = whole.names,
    sizes = run.sizes,
    over = {},
    members = partition.key(whole),
    parts = parts_of(run, whole),
    judging = environment.key { run.backend.check_key or false, run.objective or false, plan.inputs or "auto" },
    baseline = run.baseline and outcomes.labels(run.baseline),
    listed = settings.configurations and true,
    shard = settings.shard,
    kernel = plans.title(plan),
  }
  for axis, name in ipairs(whole.names) do
    record.over[name] = pack.key(whole.lists[axis])
  end
  local replaces_every_row = settings.strategy == "exhaustive" and whole.members and not settings.budget
    and not settings.seconds
  if not replaces_every_row and not settings.configurations and not run.backend.is_instant then
    record.replaces_earlier = contradicts_earlier_runs(run, whole, record)
  end
  return record
end

return records
