-- occ.merge: the rows of several stores in one.
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local scope = require "occlua.base.scope"
local stores = require "occlua.store"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local merge = {}

local PARTS = {
  source = "the source, a header or the replayed file",
  options = "the defines or the compiler's flags",
  launch = "the kernel or its launch",
  arguments = "the arguments",
  check = "the check",
}

-- Rows are never deleted, so the last id counts them, without the scan that count(*) makes.
local LAST_ID = "SELECT coalesce(max(id), 0) AS id FROM main.rows"
local ADD_RUN = "INSERT INTO main.runs (plan, command, started) VALUES (?, ?, ?) RETURNING id"
local CHOSEN = "other.rows.id IN (SELECT value FROM json_each(?))"
-- A later run's row wins, unless it would put a failure in place of a time. A run that was merged while under way may
-- since have timed a row again, as a finalist.
local TAKE = [[INSERT INTO main.rows (parameters, card, job, run, status, time_us, driver, compiler, cells)
  SELECT parameters, card, job, own, status, time_us, driver, compiler, cells
  FROM other.rows JOIN temp.renumbered ON theirs = run WHERE %s ORDER BY other.rows.id
  ON CONFLICT DO UPDATE SET run = excluded.run, status = excluded.status, time_us = excluded.time_us,
    driver = excluded.driver, compiler = excluded.compiler, cells = excluded.cells
  WHERE excluded.run > run AND (excluded.status = 'ok' OR status != 'ok')
    OR excluded.run = run AND excluded.cells != cells AND json_type(excluded.cells, '$.final') IS NOT NULL]]

---@param a table the plan of a run
---@param b table
---@return string[] differences
function merge.differences(a, b)
  local names, others = table.concat(a.parameters, ", "), table.concat(b.parameters, ", ")
  if a.mode ~= b.mode then
    return { ("one is a %s run and the other a %s run"):format(a.mode, b.mode) }
  elseif names ~= others then
    return { ("one has the parameters %s, and the other %s"):format(names, others) }
  end
  local found = tables.map(
    a.parameters,
    function(name) return a.over[name] ~= b.over[name] and "the values of " .. name end
  )
  if #found == 0 and a.members and b.members and a.members ~= b.members then
    found[1] = "the configurations that are allowed"
  end
  -- The other parts are those of one configuration, which is the same only in the same space.
  return lists.concat(
    found,
    tables.map(
      #found > 0 and { "source" } or maps.keys(PARTS),
      function(part) return a.parts[part] ~= b.parts[part] and PARTS[part] end
    )
  )
end

---@param a table the plan of a run
---@param b table
---@return boolean whether they differ in more than which configurations they hold
function merge.is_edit(a, b)
  local encode = require("occlua.base.pack").encode
  local same_sample = not (a.listed or b.listed) and encode { a.over, a.members } == encode { b.over, b.members }
  return encode { a.mode, a.parameters, a.parts.source } ~= encode { b.mode, b.parameters, b.parts.source }
    or same_sample and encode(a.parts) ~= encode(b.parts)
end

---@param path string
---@return table? run its latest
local function latest_of(path)
  local store <close> = stores.open(path)
  return store:runs(1)[1]
end

---@param paths string[]
local function check_plans(paths)
  local first, first_path
  for _, path in ipairs(paths) do
    local run = latest_of(path)
    local differences = run and first and merge.differences(first.plan, run.plan) or {}
    if #differences > 0 then
      problem.raise(
        "%s and %s are stores of different plans, so nothing was merged (--force merges them anyway). They differ in "
          .. "this: %s",
        first_path,
        path,
        table.concat(differences, "; ")
      )
    end
    first, first_path = first or run, first and first_path or path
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
  local before, chosen = store:query(LAST_ID)[1].id, { ids and json.encode(ids) }
  local used = ids and "WHERE id IN (SELECT run FROM other.rows WHERE " .. CHOSEN .. ")" or ""
  for _, run in ipairs(store:query("SELECT * FROM other.runs " .. used .. " ORDER BY id", table.unpack(chosen))) do
    runs[name_of(run)] = runs[name_of(run)] or store:query(ADD_RUN, run.plan, run.command, run.started)[1].id
    store:query("INSERT OR REPLACE INTO temp.renumbered VALUES (?, ?)", run.id, runs[name_of(run)])
  end
  store:query(TAKE:format(ids and CHOSEN or "true"), table.unpack(chosen))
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
---@param paths string|string[]
---@param given { force: boolean? }? `force` merges stores of different plans
---@return integer added rows
function merge.merge(out, paths, given)
  options.value("occ.merge", values.word, out)
  local checked = options.read("occ.merge", { force = values.boolean }, given)
  local others = tables.map(options.value("occ.merge", values.words, paths), function(path)
    latest_of(path)
    return system.realpath(path) ~= system.realpath(out) and path
  end)
  if not checked.force then
    check_plans(lists.concat({ (system.stat(out) or { size = 0 }).size > 0 and out or nil }, others))
  end
  local store <close> = stores.open(out, true)
  local runs, added = runs_of(store), 0
  for _, path in ipairs(others) do
    added = added + take(store, runs, path)
  end
  return added
end

return merge
