-- A store as a Table.
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local stores = require "occlua.store"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local read = {}

---@param row table
---@param sizes string[]
---@return string group the same for rows that are ranked together
local function group_of(row, sizes) return (row.card or "") .. results.size_of(row, sizes) end

---A tie is with the best row of its own run, and in a merged store that may not be the winner.
---@param rows table[]
---@param runs integer[] of each
---@param sizes string[]
local function drop_foreign_ties(rows, runs, sizes)
  local winning = {}
  for i, row in ipairs(rows) do
    if row.winner then
      winning[group_of(row, sizes)] = runs[i]
    end
  end
  for i, row in ipairs(rows) do
    row.tie = row.tie and winning[group_of(row, sizes)] == runs[i] or nil
  end
end

---Marks the best row of each model of card and problem size.
---@param rows table[]
---@param sizes string[]
---@return table[] winners
function read.mark_winners(rows, sizes)
  local best = {}
  for _, row in ipairs(rows) do
    local score = results.score(row)
    local group = group_of(row, sizes)
    if score and (not best[group] or score < results.score(best[group])) then
      best[group] = row
    end
  end
  return tables.map(maps.keys(best), function(group)
    best[group].winner, best[group].tie = true, nil
    return best[group]
  end)
end

---A dry run doesn't replace measurements of the same source.
---@param store occlua.Store
---@param all table[] its runs, the latest first
---@return table latest the run that counts
---@return table<integer, true> outdated runs, of the plan as it was before an edit
local function current_runs(store, all)
  local outdated = {}
  local latest = lists.filter(
    all,
    function(run) return run.plan.mode ~= "dry" and run.plan.parts.source == all[1].plan.parts.source end
  )[1] or all[1]
  for _, run in ipairs(all) do
    outdated[run.id] = require("occlua.store.merge").is_edit(run.plan, latest.plan) or nil
  end
  -- Where the space changed too, a configuration that has got another job shows the edit.
  local replaced = #all > 1
    and store:query [[SELECT DISTINCT run, last FROM (SELECT run, max(run) OVER same AS last, count(*) OVER same AS jobs
      FROM rows WINDOW same AS (PARTITION BY card, parameters)) WHERE jobs > 1 AND run < last]]
  for _, pair in ipairs(replaced or {}) do
    outdated[pair.run] = outdated[pair.run] or not outdated[pair.last] or nil
  end
  return latest or { plan = {} }, outdated
end

---@param all table[] runs
---@param latest table
---@param outdated table<integer, true>
---@return integer[] shards of the latest run's division that no run did; at most the first 20
local function missing_shards(all, latest, outdated)
  local count, done, missing = latest.plan.shard and latest.plan.shard[2] or 0, {}, {}
  for _, run in ipairs(all) do
    local shard = run.plan.shard or { 0, 0 }
    done[shard[1]] = done[shard[1]] or not outdated[run.id] and (shard[2] == count or shard[2] == 0)
  end
  for index = 1, done[0] and 0 or count do
    missing[#missing + 1] = not done[index] and #missing < 20 and index or nil
  end
  return missing
end

---@param path string
---@return boolean whether a task on Slurm has written since the store was
local function has_newer_shards(path)
  local own = system.stat(path)
  return #tables.map(system.list(path .. ".shards") or {}, function(name)
    local shard = name:find "%.db" and system.stat(path .. ".shards/" .. name)
    return shard and shard.modified > own.modified
  end) > 0
end

---@param stored table with its `parameters`, `card` and `cells`
---@param path string
---@param named table<string, any> gets the parameters' names
---@return table row with a leader's second timing in place of its first
local function decode_row(stored, path, named)
  local row = json.decode(stored.cells, path)
  row = row.final and maps.merge(row, { time_us = false }, row.final) or row
  for name, value in pairs((json.decode(stored.parameters, path))) do
    row[name], named[name] = value, 1
  end
  row.card, row.time_us = stored.card, row.time_us or nil
  row.final, row.timeout, row.transient = nil, nil, nil
  return row
end

---@param path string
---@param all boolean? also the rows of the plan as it was before an edit
---@return occlua.Table
---@return occlua.Tuning about with the `kernel` and `command` of the latest run
function read.table(path, all)
  local store <close> = stores.open(path)
  store:query "BEGIN" -- one view of it, while a run may be writing
  local history = store:runs()
  local left_out, latest, outdated = 0, current_runs(store, history)
  local rows, places, runs, named = {}, {}, {}, lists.positions(latest.plan.parameters or {})
  for stored in store:rows "parameters, card, run, cells" do
    local key = not all and stored.card .. stored.parameters
    local place = places[key] or #rows + 1
    if outdated[stored.run] and not all then
      left_out = left_out + 1
    elseif stored.run >= (runs[place] or 0) then
      local row = decode_row(stored, path, named)
      row.run = all and stored.run or nil
      rows[place], runs[place], places[key or ""] = row, stored.run, key and place or nil
    end
  end
  store:query "COMMIT"
  local missing = missing_shards(history, latest, outdated)
  if has_newer_shards(path) then
    problem.note("%s.shards may hold rows of a run on Slurm that aren't merged yet; its command gathers them", path)
  elseif #missing > 0 then
    problem.note(
      "%s has only a part of its space: it lacks shard %s of %d",
      path,
      table.concat(missing, ", "),
      latest.plan.shard[2]
    )
  end
  if left_out > 0 then
    problem.note(
      "%s also has %d rows of another version of the plan; --all (all = true) includes them",
      path,
      left_out
    )
  end
  local names, sizes = maps.keys(named), latest.plan.sizes or {}
  local winners = read.mark_winners(rows, sizes)
  drop_foreign_ties(rows, runs, sizes)
  return results.table(rows, names),
    {
      parameters = names,
      sizes = sizes,
      winners = winners,
      kernel = latest.plan.kernel,
      command = latest.command and (latest.command:gsub(" # shard .*", "")),
    }
end

return read
