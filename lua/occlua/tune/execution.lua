-- A tuning run on this machine, from its space to its Table: a search and then the finals, for each model of card.
local checks = require "occlua.plan.check"
local columns = require "occlua.results.columns"
local compiles = require "occlua.tune.compiles"
local evaluators = require "occlua.tune.evaluator"
local finals = require "occlua.tune.finals"
local lists = require "occlua.base.lists"
local loop = require "occlua.process.loop"
local maps = require "occlua.base.maps"
local outcomes = require "occlua.results.outcome"
local pack = require "occlua.base.pack"
local partition = require "occlua.plan.partition"
local plan_sizes = require "occlua.plan.sizes"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local progress = require "occlua.tune.progress"
local replays = require "occlua.tune.replay"
local results = require "occlua.results"
local runs = require "occlua.tune.run"
local scope = require "occlua.base.scope"
local searches = require "occlua.tune.search"
local space = require "occlua.plan.space"
local stores = require "occlua.store"
local strategies = require "occlua.tune.strategies"
local system = require "occlua.native.system"
local targets = require "occlua.tune.targets"

local execution = {}

local MOST_VISITED = 100000000

---@param plan occlua.Plan
---@return occlua.Space
local function own_space(plan)
  local whole = space.new(plan.over, plan.where)
  local taken = lists.find(whole.names, function(name) return columns.by_name[name] end)
  if taken then
    local hint = taken == "registers" and ", or max_registers for a cap" or ""
    problem.raise("over: %s is the name of a result's column; call the parameter something else%s", taken, hint)
  end
  return whole
end

---The space that a run searches, after checking that its options can be met there.
---@param plan occlua.Plan
---@param settings occlua.TuneOptions
---@return occlua.Space whole
---@return occlua.Replay?
function execution.space(plan, settings)
  local replay = plan.replay and replays.new(plan)
  local whole = replay and replay.space or own_space(plan)
  local is_limited = settings.budget or settings.seconds
  if settings.configurations then
    if is_limited or settings.shard then
      problem.raise "configurations are all evaluated, so they take no budget, seconds or shard"
    end
    return whole, replay
  elseif settings.strategy == "exhaustive" and not is_limited and not whole.members and whole.size > MOST_VISITED then
    local advice = "give a budget or seconds"
    problem.raise("%d combinations are too many to visit (the limit is %d); %s", whole.size, MOST_VISITED, advice)
  end
  whole = partition.listed(whole)
  if whole:candidates() == 0 then
    problem.raise "the plan's where allows no configuration"
  end
  return whole, replay
end

---@param run occlua.Run
---@param whole occlua.Space
---@return occlua.PlanRecord
local function record_of_plan(run, whole)
  local listed = run.settings.configurations
  local record = {
    mode = run.backend.mode,
    parameters = whole.names,
    sizes = run.sizes,
    over = {},
    members = partition.key(whole),
    parts = {},
    listed = listed and true,
    shard = run.settings.shard,
    kernel = plans.title(run.plan),
  }
  for axis, name in ipairs(whole.names) do
    record.over[name] = pack.key(whole.lists[axis])
  end
  -- The compilers and the architecture are left out, as the shards of one plan may differ in those.
  local parts = run.backend:describe(run.backend:prepare(listed and listed[1] or whole:example()))
  parts.setting = nil
  if parts.options then
    parts.options.arch = false
  end
  for name, part in pairs(parts) do
    record.parts[name] = pack.key(part)
  end
  return record
end

---@param settings occlua.TuneOptions
---@param part occlua.Space
---@param budget number
---@return fun(search: occlua.Search)
local function strategy_for(settings, part, budget)
  if settings.strategy == "auto" and not settings.seconds and part.members and #part.members <= budget then
    return strategies.exhaustive
  end
  return strategies[settings.strategy] or settings.strategy --[[@as function]]
end

---Each problem size gets a search of its own, with a share of the budget and of the time.
---@param run occlua.Run
---@param within occlua.Space
local function search(run, within)
  local settings = run.settings
  local parts = settings.strategy == "exhaustive" and { within } or partition.by_size(within, run.sizes)
  local shard, seed = 1, settings.seed
  if settings.shard then
    shard = settings.shard[1]
    seed = seed + (shard << 32)
  end
  for i, part in ipairs(parts) do
    local budget = math.huge
    if settings.budget then
      local turn = (i + shard - 2) % #parts + 1 -- what is left over goes to other sizes in each shard
      budget = (settings.budget + #parts - turn) // #parts
    end
    if budget > 0 then
      local limits = { budget = budget, seconds = settings.seconds and settings.seconds / #parts, seed = seed }
      searches.run(run, part, strategy_for(settings, part, budget), limits)
    end
  end
end

---@param run occlua.Run
---@param within occlua.Space
local function evaluate_all(run, within)
  if run.settings.configurations then
    loop.each(run.settings.configurations, function(p, place) run:evaluate(p, place, place) end)
  else
    search(run, within)
  end
  finals.hold(run)
end

---@param plan occlua.Plan
---@param whole occlua.Space
---@param backend occlua.Backend
---@param settings occlua.TuneOptions
---@return string[] sizes
local function find_sizes(plan, whole, backend, settings)
  if backend.mode == "replay" then
    return backend --[[@as occlua.Replay]].sizes or plan_sizes.find(plan, whole)
  elseif settings.configurations then
    return plan_sizes.find(plan, whole)
  end
  local sizes = plan_sizes.find(plan, whole, backend --[[@as occlua.Evaluator]].resolve)
  if backend.mode == "timed" or (backend.mode == "dry" and plan.args) then
    checks.warn_of_gaps(plan, sizes)
  end
  return sizes
end

---@param settings occlua.TuneOptions
---@param meter occlua.Progress?
---@return (fun(outcome: occlua.Outcome))?
local function listener(settings, meter)
  local users = settings.progress
  if meter then
    return function(outcome) meter:add(outcome) end
  elseif type(users) == "function" then
    return function(outcome)
      local row = outcomes.row(outcome)
      users(row)
      for name, cell in pairs(row) do -- what it adds to the row becomes a column
        if not columns.by_name[name] and outcome.parameters[name] == nil then
          outcome.cells[name] = cell
        end
      end
    end
  end
end

---@param all_runs occlua.Run[]
---@param names string[] of the space
---@return occlua.Table
---@return occlua.Tuning
local function conclude(all_runs, names)
  local all = {}
  for _, run in ipairs(all_runs) do
    lists.append(all, lists.sorted_by(run.outcomes, function(each) return each.order, each.cells.evaluation end))
  end
  local all_names = lists.concat(names)
  for _, p in ipairs(all_runs[1].settings.configurations or {}) do -- these may have parameters that the space lacks
    lists.append(all_names, maps.keys(p))
  end
  return results.conclude_in_order(all, lists.distinct(all_names), all_runs[1].sizes)
end

---@param plan occlua.Plan
---@param settings occlua.TuneOptions with the defaults
---@return occlua.Table
---@return occlua.Tuning
function execution.execute(plan, settings)
  local started = system.now()
  local whole, replay = execution.space(plan, settings)
  local within = settings.shard and partition.shard(whole, settings.shard[1], settings.shard[2]) or whole

  local compilers <close> = compiles.new(settings.jobs)
  local backends = { replay }
  if not replay then
    backends = lists.map(targets.choose(plan, settings), function(target)
      return evaluators.new(plan, target, compilers, settings)
    end)
  end
  local _ <close> = scope.on_close(function()
    for _, backend in ipairs(backends) do
      backend:close()
    end
  end)
  local sizes = find_sizes(plan, whole, backends[1], settings)

  local store <close> = settings.store and stores.open(settings.store, true)
  local meter <close> = progress.for_run(settings, within, #backends)
  local shared = { plan = plan, settings = settings, sizes = sizes, store = store }
  shared.on_outcome = listener(settings, meter)
  local all_runs = lists.map(backends, function(backend) return runs.new(maps.merge(shared, { backend = backend })) end)
  loop.run(function()
    if store then
      store:begin(record_of_plan(all_runs[1], whole), settings.command)
    end
    loop.each(all_runs, function(run) evaluate_all(run, within) end)
  end)
  if store then
    store:flush()
  end

  local t, summary = conclude(all_runs, whole.names)
  summary.compiles, summary.seconds = compilers.count, system.now() - started
  return t, summary
end

return execution
