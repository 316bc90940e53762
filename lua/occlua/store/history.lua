-- The runs of a store, and how their plans relate: which are of another plan, and which of the plan before an edit.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"

local history = {}

local MOST_MISSING = 20

---In the key of a row that a later measurement of the same job has replaced.
history.OLD_MARK = "~"

---@param job string a row's key
---@return boolean
function history.is_old(job) return job:find(history.OLD_MARK, 1, true) ~= nil end

---What a store keeps of a run's plan, as JSON in its column `plan`.
---@class occlua.PlanRecord
---@field mode "timed"|"checked"|"dry"|"replay"
---@field parameters string[]
---@field sizes string[]?
---@field over table<string, string> a key of each parameter's values
---@field members string? a key of the configurations that `where` allows, if they are few enough to list
---@field parts table<string, string> keys of the parts of one configuration's job
---@field judging string? a key of its check's and objective's environment and of its `inputs`, where they are known
---@field replaces_earlier boolean? an earlier run looked like the same plan, and had a row that this one wouldn't give
---@field baseline table?
---@field listed boolean? the run was given its configurations
---@field shard integer[]? its index and their count
---@field kernel string?

---@class occlua.StoredRun
---@field id integer
---@field plan occlua.PlanRecord
---@field command string?

local PARTS = {
  source = "the source, a header or the replayed file",
  options = "the defines or the compiler's flags",
  launch = "the kernel or its launch",
  setup = "the setup",
  arguments = "the arguments",
  check = "the check",
}

---@param a occlua.PlanRecord
---@param b occlua.PlanRecord
---@return string[] differences in words
function history.differences(a, b)
  local names, other_names = table.concat(a.parameters, ", "), table.concat(b.parameters, ", ")
  if a.mode ~= b.mode then
    return { ("one is a %s run and the other a %s run"):format(a.mode, b.mode) }
  elseif names ~= other_names then
    return { ("one has the parameters %s, and the other %s"):format(names, other_names) }
  end
  local differences = {}
  for _, name in ipairs(a.parameters) do
    if a.over[name] ~= b.over[name] then
      table.insert(differences, "the values of " .. name)
    end
  end
  if #differences == 0 and a.members and b.members and a.members ~= b.members then
    table.insert(differences, "the configurations that are allowed")
  end
  -- But for the source, the parts are those of one configuration, which is the same only in the same space.
  local comparable = #differences == 0 and maps.keys(PARTS) or { "source" }
  for _, part in ipairs(comparable) do
    if a.parts[part] ~= b.parts[part] then
      table.insert(differences, PARTS[part])
    end
  end
  return differences
end

---@param a any plain data
---@param b any
---@return boolean
local function is_same(a, b) return pack.encode(a) == pack.encode(b) end

---@param a occlua.PlanRecord
---@param b occlua.PlanRecord
---@return boolean whether the rows of one may not hold for the other
local function is_edit(a, b)
  if not is_same({ a.mode, a.parameters, a.parts.source }, { b.mode, b.parameters, b.parts.source }) then
    return true
  elseif a.judging and b.judging and a.judging ~= b.judging then
    return true
  elseif a.baseline and not is_same(a.baseline, b.baseline or false) then -- its row may lie outside the space
    return true
  elseif a.listed or b.listed then -- their parts are those of whichever configuration came first
    return not is_same(a.over, b.over)
  end
  return not is_same({ a.over, a.members, a.parts }, { b.over, b.members, b.parts })
end

---The run whose plan counts. A dry run doesn't replace measurements of the same source.
---@param runs occlua.StoredRun[] the latest first
---@return occlua.StoredRun?
function history.current(runs)
  local function is_measured_source(run)
    return run.plan.mode ~= "dry" and run.plan.parts.source == runs[1].plan.parts.source
  end
  return lists.find(runs, is_measured_source) or runs[1]
end

-- Pairs of runs, where the later gave a configuration of the earlier another job.
local REPLACED = [[SELECT DISTINCT run, last FROM (SELECT run, max(run) OVER same AS last, count(*) OVER same AS jobs
  FROM rows WHERE instr(job, ?) = 0 WINDOW same AS (PARTITION BY card, parameters)) WHERE jobs > 1 AND run < last]]

---@param later occlua.PlanRecord that replaces earlier runs
---@param earlier occlua.PlanRecord
---@return boolean whether it replaces that one; another shard of its own work answers for itself
local function replaces(later, earlier)
  local own, other = later.shard, earlier.shard
  return not (own and other and own[2] == other[2] and own[1] ~= other[1])
end

---@param store occlua.Store
---@param runs occlua.StoredRun[] the latest first
---@param current occlua.StoredRun
---@return table<integer, true> ids of the runs of the plan as it was before an edit
function history.outdated(store, runs, current)
  local outdated, replacing = {}, {}
  for _, run in ipairs(runs) do
    local is_replaced = lists.any(replacing, function(later) return replaces(later, run.plan) end)
    if is_replaced or is_edit(run.plan, current.plan) then
      outdated[run.id] = true
    elseif run.plan.replaces_earlier then
      table.insert(replacing, run.plan)
    end
  end
  if #runs > 1 then -- an edit may show only in a configuration that has got another job
    for _, pair in ipairs(store:query(REPLACED, history.OLD_MARK)) do
      if not outdated[pair.last] then
        outdated[pair.run] = true
      end
    end
  end
  return outdated
end

---@param runs occlua.StoredRun[] that aren't outdated
---@param count integer of shards
---@return integer[] indices of the first few shards that no run did
function history.missing_shards(runs, count)
  local is_done = {}
  for _, run in ipairs(runs) do
    local shard = run.plan.shard
    if not shard then
      return {}
    elseif shard[2] == count then
      is_done[shard[1]] = true
    end
  end
  local missing = {}
  for index = 1, count do
    if not is_done[index] and #missing < MOST_MISSING then
      table.insert(missing, index)
    end
  end
  return missing
end

return history
