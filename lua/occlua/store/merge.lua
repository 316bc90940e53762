-- occ.merge: the rows of several stores in one. Each store is taken whole or not at all, and merging twice changes
-- nothing.
local history = require "occlua.store.history"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local stores = require "occlua.store"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local merge = {}

-- Rows are never deleted, so the last id counts them, without the scan that count(*) makes.
local LAST_ID = "SELECT coalesce(max(id), 0) AS id FROM main.rows"
local ADD_RUN = "INSERT INTO main.runs (plan, command, started) VALUES (?, ?, ?) RETURNING id"
local CHOSEN = "other.rows.id IN (SELECT value FROM json_each(?))"
-- A later run's row wins, unless it would put a failure that may be the machine's in place of a time. A run that was
-- merged while under way may since have timed a row again, as a finalist.
local TAKE = [[INSERT INTO main.rows (parameters, card, job, run, status, time_us, driver, compiler, cells)
  SELECT parameters, card, job, own, status, time_us, driver, compiler, cells
  FROM other.rows JOIN temp.renumbered ON theirs = run WHERE %s ORDER BY other.rows.id
  ON CONFLICT DO UPDATE SET run = excluded.run, status = excluded.status, time_us = excluded.time_us,
    driver = excluded.driver, compiler = excluded.compiler, cells = excluded.cells
  WHERE excluded.run > run AND (excluded.status IN ('ok', 'wrong') OR status != 'ok')
    OR excluded.run = run AND excluded.cells != cells AND json_type(excluded.cells, '$.final') IS NOT NULL]]

---@param path string
---@return occlua.StoredRun? run
local function latest_run(path)
  local store <close> = stores.open(path)
  return store:runs(1)[1]
end

---@param store_paths string[]
local function refuse_different_plans(store_paths)
  local first, first_path
  for _, path in ipairs(store_paths) do
    local run = latest_run(path)
    if not first then
      first, first_path = run, path
    elseif run then
      local differences = history.differences(first.plan, run.plan)
      if #differences > 0 then
        problem.raise(
          "%s and %s are stores of different plans, so nothing was merged (--force merges them anyway). They differ "
            .. "in this: %s",
          first_path,
          path,
          table.concat(differences, "; ")
        )
      end
    end
  end
end

---@param run table
---@return string name the same for a run and its copy in another store
local function name_of(run) return ("%s\0%s\0%s"):format(run.started, run.command, run.plan) end

---@param store occlua.Store
---@return table<string, integer> ids of its runs, by name
local function runs_of(store)
  local ids = {}
  for _, run in ipairs(store:query "SELECT * FROM main.runs ORDER BY id DESC") do
    ids[name_of(run)] = run.id
  end
  return ids
end

---A run that is there already keeps its place, so merging twice changes nothing.
---@param store occlua.Store with the other attached
---@param runs table<string, integer> the store's, which this adds to
---@param ids integer[]? only these of the other's rows
---@return integer added
local function take_rows(store, runs, ids)
  local before = store:query(LAST_ID)[1].id
  local which_rows, which_runs, bound = "true", "true", {}
  if ids then
    which_rows = CHOSEN
    which_runs = ("id IN (SELECT run FROM other.rows WHERE %s)"):format(CHOSEN)
    bound = { json.encode(ids) }
  end
  local theirs = store:query(("SELECT * FROM other.runs WHERE %s ORDER BY id"):format(which_runs), table.unpack(bound))
  for _, run in ipairs(theirs) do
    local name = name_of(run)
    runs[name] = runs[name] or store:query(ADD_RUN, run.plan, run.command, run.started)[1].id
    store:query("INSERT OR REPLACE INTO temp.renumbered VALUES (?, ?)", run.id, runs[name])
  end
  store:query(TAKE:format(which_rows), table.unpack(bound))
  return store:query(LAST_ID)[1].id - before
end

---@param store occlua.Store
---@param runs table<string, integer>
---@param path string
---@param ids integer[]?
---@return integer added all of them, or none
local function take(store, runs, path, ids)
  store:query "CREATE TEMP TABLE IF NOT EXISTS renumbered (theirs INTEGER PRIMARY KEY, own INTEGER)"
  store:query("ATTACH ? AS other", system.realpath(path))
  store:query "BEGIN"
  local _ <close> = scope.on_close(function() problem.try(store.query, store, "ROLLBACK") end)
  local added = take_rows(store, runs, ids)
  store:query "COMMIT"
  store:query "DETACH other"
  return added
end

---@param out string the store to make or add to
---@param path string
---@param ids integer[] the rows to take from it
---@return integer added
function merge.copy(out, path, ids)
  local store <close> = stores.open(out, true)
  return take(store, runs_of(store), path, ids)
end

---Adds the rows of stores of one plan to another.
---@param out string the store to make or add to
---@param store_paths string|string[]
---@param settings { force: boolean? }? `force` merges stores of different plans
---@return integer added rows
function merge.merge(out, store_paths, settings)
  options.value("occ.merge", values.word, out)
  local checked = options.read("occ.merge", { force = values.boolean }, settings)
  local others = {}
  for _, path in ipairs(options.value("occ.merge", values.words, store_paths)) do
    latest_run(path) -- refuses what is no store, before anything is written
    if system.realpath(path) ~= system.realpath(out) then
      table.insert(others, path)
    end
  end
  if not checked.force then
    local existing = system.stat(out)
    refuse_different_plans(existing and existing.size > 0 and lists.concat({ out }, others) or others)
  end
  local store <close> = stores.open(out, true)
  local runs, added = runs_of(store), 0
  for _, path in ipairs(others) do
    added = added + take(store, runs, path)
  end
  return added
end

return merge
