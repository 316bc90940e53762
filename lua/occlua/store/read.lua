-- A store as a Table: the rows of its plan as that last ran, with their winners.
local history = require "occlua.store.history"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local outcomes = require "occlua.results.outcome"
local problem = require "occlua.base.problem"
local records = require "occlua.store.record"
local results = require "occlua.results"
local stores = require "occlua.store"
local system = require "occlua.native.system"

local read = {}

local ROW_COLUMNS = "parameters, card, job, run, cells"

---@param store occlua.Store
---@param row table of its table `rows`
---@return occlua.Outcome
local function decode(store, row)
  local p = json.decode(row.parameters, store.path)
  local outcome = records.to_outcome((json.decode(row.cells, store.path)), p, row.card)
  outcome.timed_with = row.run
  return outcome
end

---@param store occlua.Store
---@return occlua.Outcome[] outcomes of every version of the plan, each with the cell `run`
local function every_outcome(store)
  local all = {}
  for row in store:rows(ROW_COLUMNS) do
    local outcome = decode(store, row)
    outcome.cells.run = row.run
    table.insert(all, outcome)
  end
  return all
end

---@param store occlua.Store
---@param outdated table<integer, true> runs
---@return occlua.Outcome[] outcomes the latest of each configuration and card
---@return integer left_out rows of those runs
local function current_outcomes(store, outdated)
  local all, place_of, left_out = {}, {}, 0
  for row in store:rows(ROW_COLUMNS) do
    local key = row.card .. row.parameters
    local place = place_of[key] or #all + 1
    if outdated[row.run] or history.is_old(row.job) then
      left_out = left_out + 1
    elseif not all[place] or row.run >= all[place].timed_with then
      all[place] = decode(store, row)
      place_of[key] = place
    end
  end
  return all, left_out
end

---@param path string
---@return boolean whether a task on Slurm has written since the store was
local function has_newer_shards(path)
  local modified = system.stat(path).modified
  return lists.any(system.list(path .. ".shards") or {}, function(name)
    local shard = name:find "%.db" and system.stat(path .. ".shards/" .. name)
    return shard and shard.modified > modified
  end)
end

---@param path string
---@param runs occlua.StoredRun[] that aren't outdated
---@param shard integer[]? the current run's
local function note_missing_shards(path, runs, shard)
  if has_newer_shards(path) then
    problem.note("%s.shards may hold rows of a run on Slurm that aren't merged yet; its command gathers them", path)
  elseif shard then
    local missing = table.concat(history.missing_shards(runs, shard[2]), ", ")
    if missing ~= "" then
      problem.note("%s has only a part of its space: it lacks shard %s of %d", path, missing, shard[2])
    end
  end
end

---@param path string
---@param all occlua.Outcome[] with their winners marked
---@param current occlua.StoredRun
local function note_unconfirmed_winners(path, all, current)
  local function is_unconfirmed(outcome)
    return outcome.is_winner and outcome.check_key == outcomes.OPEN_CHECK and outcome.timed_with < current.id
  end
  if not current.plan.shard and lists.any(all, is_unconfirmed) then
    problem.note("%s: a winner wasn't checked by the latest run, and what the check reads may have changed since", path)
  end
end

---@param all occlua.Outcome[]
---@param names string[] the plan's parameters
---@return string[] names with those of any other rows
local function parameter_names(all, names)
  local is_named = lists.positions(names)
  for _, outcome in ipairs(all) do
    for name in pairs(outcome.parameters) do
      is_named[name] = 1
    end
  end
  return maps.keys(is_named)
end

---@param path string
---@param with_outdated boolean? also the rows of the plan as it was before an edit
---@return occlua.Table
---@return occlua.Tuning summary with the `kernel` and `command` of the latest run
function read.table(path, with_outdated)
  local store <close> = stores.open(path)
  store:query "BEGIN" -- one view of it, while a run may be writing
  local runs = store:runs()
  local current = history.current(runs) or { plan = {} }
  local outdated = history.outdated(store, runs, current)
  local all, left_out
  if with_outdated then
    all, left_out = every_outcome(store), 0
  else
    all, left_out = current_outcomes(store, outdated)
  end
  store:query "COMMIT"

  local plan = current.plan
  note_missing_shards(path, lists.filter(runs, function(run) return not outdated[run.id] end), plan.shard)
  if left_out > 0 then
    problem.note("%s also has %d rows of another version of the plan; --all (all = true) includes them", path, left_out)
  end
  local t, summary = results.conclude(all, parameter_names(all, plan.parameters or {}), plan.sizes or {})
  note_unconfirmed_winners(path, all, current)
  summary.kernel, summary.baseline = plan.kernel, plan.baseline
  summary.command = current.command and current.command:gsub(" # shard .*", "")
  return t, summary
end

return read
