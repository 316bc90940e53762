-- occ.run and occ.tune.
local compiles = require "occlua.tune.compiles"
local evaluators = require "occlua.tune.evaluator"
local finals = require "occlua.tune.finals"
local lists = require "occlua.base.lists"
local loop = require "occlua.process.loop"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local runs = require "occlua.tune.run"
local scope = require "occlua.base.scope"
local searches = require "occlua.tune.search"
local settings = require "occlua.tune.options"
local shares = require "occlua.tune.shares"
local space = require "occlua.plan.space"
local strategies = require "occlua.tune.strategies"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local targets = require "occlua.tune.targets"

local tune = {}

local MOST_VISITED = 100000000

---@class occlua.Tuning
---@field parameters string[]
---@field sizes string[] those of them that set the problem
---@field winners table[] a row for each model of card and problem size
---@field compiles integer? that the cache didn't spare
---@field seconds number?
---@field kernel string? of a store
---@field command string?
---@field head table? of a Kernel Tuner cache
---@field store string? where a run on Slurm is merged
---@field pending { jobs: integer[], rows: integer, tasks: string }? of a detached run that isn't finished

---@param plan occlua.Plan
---@param whole occlua.Space
---@param sizes string[]
function tune.warn_of_checks(plan, whole, sizes)
  local reference, is_size = type(plan.check) == "table" and plan.check.reference, lists.positions(sizes)
  if not plan.check then
    return problem.warn "the plan has no check, so a configuration that is fast because it is wrong can win"
  end
  local free = lists.filter(
    reference and not (reference.kernel or reference.file or reference.source) and whole.names or {},
    function(name)
      return #plan.over[name] > 1
        and reference[name] == nil
        and not is_size[name]
        and name ~= "max_registers"
        and name ~= "min_blocks"
    end
  )
  if #free > 0 then
    problem.warn(
      "the check's reference leaves out %s, so it takes each row's own value, and can't find a mistake that comes "
        .. "with one",
      table.concat(free, ", ")
    )
  end
end

---What tells a plan from another, for a store: its space, and the parts of its first job.
---@param run occlua.Run
---@param whole occlua.Space
---@param first occlua.Parameters
---@return table
local function describe(run, whole, first)
  local about = { mode = run.backend.mode, parameters = whole.names, sizes = run.sizes, over = {}, parts = {} }
  for i, name in ipairs(whole.names) do
    about.over[name] = pack.key(whole.lists[i])
  end
  for part, value in pairs(run.backend:describe(run.backend:prepare(first))) do
    about.parts[part] = part ~= "setting"
        and pack.key(part == "options" and maps.merge(value, { arch = false }) or value)
      or nil
  end
  about.members, about.listed = shares.key(whole), run.given.configurations and true
  about.shard = run.given.shard
  about.kernel = type(run.plan.kernel) == "string" and run.plan.kernel or run.plan.file
  return about
end

---@param run occlua.Run
---@param within occlua.Space
local function search(run, within)
  local given = run.given
  local parts = given.strategy == "exhaustive" and { within } or shares.by_size(within, run.sizes)
  for i, part in ipairs(parts) do
    local turn = (i + (given.shard and given.shard[1] or 1) - 2) % #parts + 1 -- shards favour different sizes
    local budget = given.budget and (given.budget + #parts - turn) // #parts or math.huge
    local strategy = given.strategy == "auto"
        and not given.seconds
        and part.members
        and #part.members <= budget
        and "exhaustive"
      or given.strategy
    local seed = given.seed + (given.shard and given.shard[1] << 32 or 0)
    if budget > 0 then
      searches.run(
        run,
        part,
        strategies[strategy] or strategy --[[@as function]],
        { budget = budget, seconds = given.seconds and given.seconds / #parts, seed = seed }
      )
    end
  end
end

---@param run occlua.Run
---@param configurations occlua.Parameters[]
local function evaluate_listed(run, configurations)
  loop.each(maps.keys(configurations), function(i) run:evaluate(configurations[i], i, i) end)
end

---@param plan occlua.Plan
---@param given occlua.TuneOptions
---@return occlua.Space whole
---@return occlua.Replay?
function tune.space(plan, given)
  local replay = plan.replay and require("occlua.tune.replay").new(plan)
  local whole = replay and replay.space or space.new(plan.over, plan.where)
  for _, name in ipairs(replay and {} or whole.names) do
    if results.is_column(name) then
      problem.raise(
        "over: %s is the name of a result's column; call the parameter something else%s",
        name,
        name == "registers" and ", or max_registers for a cap" or ""
      )
    end
  end
  if given.configurations and (given.budget or given.seconds or given.shard) then
    problem.raise "configurations are all evaluated, so they take no budget, seconds or shard"
  elseif given.configurations then
    return whole, replay
  elseif
    given.strategy == "exhaustive"
    and not (given.budget or given.seconds or whole.members)
    and whole.size > MOST_VISITED
  then
    problem.raise(
      "%d combinations are too many to visit (the limit is %d); give a budget or seconds",
      whole.size,
      MOST_VISITED
    )
  end
  whole = shares.listed(whole)
  if whole.members and #whole.members == 0 then
    problem.raise "the plan's where allows no configuration"
  end
  return whole, replay
end

---@param all occlua.Run[]
---@param names string[]
---@return table[] rows
---@return string[] names with those that listed configurations add
local function rows_of(all, names)
  local rows, named = {}, lists.positions(names)
  for _, run in ipairs(all) do
    local sorted = lists.least(
      run.entries,
      #run.entries,
      function(entry) return entry.order, entry.row.evaluation end
    )
    for _, entry in ipairs(sorted) do
      rows[#rows + 1] = entry.row
      for name in pairs(run.given.configurations and entry.p or {}) do
        named[name] = 1
      end
    end
  end
  return rows, maps.keys(named)
end

---@param plan occlua.Plan
---@param given occlua.TuneOptions
---@return occlua.Table
---@return occlua.Tuning
function tune.execute(plan, given)
  local started = system.now()
  local whole, replay = tune.space(plan, given)
  local within = given.shard and shares.shard(whole, given.shard[1], given.shard[2]) or whole
  local builder <close> = compiles.new(given.jobs)
  local backends = replay and { replay }
    or tables.map(targets.choose(plan, given), function(target)
      return evaluators.new(plan, target, builder, given --[[@as table]])
    end)
  local _ <close> = scope.on_close(function()
    tables.map(backends, function(backend) backend:close() end)
  end)
  local sizes = replay and replay.sizes
    or require("occlua.plan.sizes").find(plan, whole, not given.configurations and backends[1].resolve or nil)
  if (backends[1].mode == "timed" or backends[1].mode == "dry" and plan.args) and not given.configurations then
    tune.warn_of_checks(plan, whole, sizes)
  end
  local store <close> = given.store and require("occlua.store").open(given.store, true) or nil
  local listed = given.configurations or within.members
  local total = math.min(given.budget or math.huge, listed and #listed or math.huge)
  local meter <close> = given.progress == true
      and require("occlua.tune.progress").new(total < math.huge and #backends * total or nil, given.seconds)
    or nil
  local all = tables.map(backends, function(backend)
    return runs.new {
      plan = plan,
      backend = backend,
      given = given,
      sizes = sizes,
      store = store,
      on_row = meter and function(row) meter:add(row) end or given.progress or nil,
    }
  end)
  loop.run(function()
    if store then
      local first = given.configurations and given.configurations[1]
        or whole:at(whole:shuffled(require("occlua.base.random").new(1))() or 0)
      store:begin(describe(all[1], whole, first), given.command)
    end
    loop.each(all, function(run)
      (given.configurations and evaluate_listed or search)(run, given.configurations or within)
      finals.decide(run)
    end)
  end)
  if store then
    store:flush()
  end
  local rows, names = rows_of(all, whole.names)
  return results.table(rows, names),
    {
      parameters = names,
      sizes = sizes,
      compiles = builder.count,
      seconds = system.now() - started,
      winners = lists.filter(rows, function(row) return row.winner end),
    }
end

---Runs, checks and times one configuration.
---@param plan string|occlua.Plan
---@param parameters occlua.Parameters? those left out are the reference's, or else the first that `where` allows
---@param given occlua.TuneOptions?
---@return table row
function tune.run(plan, parameters, given)
  local asked = settings.check("occ.run", given)
  if asked.slurm then
    problem.raise "occ.run: slurm is an option of occ.tune"
  end
  local opened = plans.open(plan, asked.changes)
  local checked = settings.complete(opened, asked)
  checked.configurations = { space.complete(opened, parameters) }
  local row = tune.execute(opened, checked)[1]
  row.winner, row.evaluation = nil, nil
  return row
end

---Compiles, checks and times a plan's configurations, and marks the winner.
---@param plan string|occlua.Plan
---@param given occlua.TuneOptions?
---@return occlua.Table rows
---@return occlua.Tuning
function tune.tune(plan, given)
  local asked = settings.check("occ.tune", given)
  local opened = plans.open(plan, asked.changes)
  if asked.slurm then
    local t, about = require("occlua.slurm").tune(opened, plan, asked)
    return t, about
  end
  local checked = settings.complete(opened, asked)
  checked.configurations = checked.configurations
    and tables.map(checked.configurations, function(p) return space.complete(opened, p) end)
  local t, about = tune.execute(opened, checked)
  return t, about
end

return tune
