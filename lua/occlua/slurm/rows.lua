-- Moves rows between a run's store and its shards.
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local merge = require "occlua.store.merge"
local outcomes = require "occlua.results.outcome"
local partition = require "occlua.plan.partition"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local stores = require "occlua.store"

local rows = {}

---@param path string a store
---@param whole occlua.Space
---@param count integer of shards
---@return table<integer, integer[]> ids of its rows, by the shard that each falls to
local function ids_by_shard(path, whole, count)
  local store <close> = stores.open(path)
  local ids, owner = {}, partition.owners(whole, count)
  for row in store:rows "parameters" do
    local point = whole:point_of((json.decode(row.parameters, path)))
    local index = point and owner(point)
    if index then
      ids[index] = ids[index] or {}
      table.insert(ids[index], row.id)
    end
  end
  return ids
end

---Gives each new shard the rows that the store has for it, so that they aren't measured again.
---@param path string the run's store
---@param folder occlua.Folder
---@param indices integer[]
---@param whole occlua.Space
---@param count integer of shards
function rows.hand_out(path, folder, indices, whole, count)
  local new = lists.filter(indices, function(index) return not files.kind(folder:file(index, "db")) end)
  if #new == 0 then
    return
  end
  local ids = ids_by_shard(path, whole, count)
  for _, index in ipairs(new) do
    if ids[index] then
      merge.copy(folder:file(index, "db"), path, ids[index])
    end
  end
end

---@param path string a shard's store
---@return boolean
local function is_readable(path)
  local store <close>, wrong = problem.try(stores.open, path)
  if wrong and stores.is_store(path) then -- and not the empty file of a task that was killed at its start
    problem.warn("%s", wrong)
  end
  return store ~= nil
end

---Merges shards' stores into the run's. Their plans may differ, as those of a store's own runs do after an edit.
---@param path string
---@param folder occlua.Folder
---@param indices integer[] shards that no task is writing
function rows.gather(path, folder, indices)
  local shards = lists.map(indices, function(index) return folder:file(index, "db") end)
  merge.merge(path, lists.filter(shards, is_readable), { force = true })
end

---@param folder occlua.Folder
---@param count integer of shards
---@param whole occlua.Space
---@param strategy any
---@return occlua.Outcome[] outcomes each `timed_with` its shard
local function read_outcomes(folder, count, whole, strategy)
  local all = {}
  for index = 1, count do
    for _, row in ipairs(folder:rows(index)) do
      local outcome = outcomes.of_row(row, whole.names)
      outcome.timed_with = index
      if strategy == "exhaustive" then
        outcome.order = whole:point_of(row) or math.maxinteger -- a baseline may lie outside the space
      else
        outcome.order = outcome.cells.evaluation * count + index
      end
      table.insert(all, outcome)
    end
  end
  return all
end

---The finished shards' rows, in the order and with the winners that one run would give them.
---@param folder occlua.Folder
---@param receipts occlua.Receipt[]
---@param whole occlua.Space
---@param settings occlua.TuneOptions
---@param earlier table<integer, any> the shards that were finished before this command
---@return occlua.Table
---@return occlua.Tuning
function rows.combine(folder, receipts, whole, settings, earlier)
  local by_card = lists.group_by(read_outcomes(folder, #receipts, whole, settings.strategy), function(outcome)
    return outcome.card
  end)
  local cards, all = maps.keys(by_card), {}
  if #cards > 1 then
    problem.warn(
      "the tasks ran on several models of card (%s), and each has its winner among its own shards only; ask for one "
        .. "model, as in --gres gpu:a100:1",
      table.concat(cards, ", ")
    )
  end
  for _, card in ipairs(cards) do
    for evaluation, outcome in ipairs(lists.sorted_by(by_card[card], function(each) return each.order end)) do
      outcome.cells.evaluation = evaluation
      outcome.is_reused = outcome.is_reused or earlier[outcome.timed_with] ~= nil
      table.insert(all, outcome)
    end
  end

  local t, summary = results.conclude_in_order(all, whole.names, receipts[1].sizes)
  summary.compiles = 0
  for index, receipt in ipairs(receipts) do
    if not earlier[index] then
      summary.compiles = summary.compiles + receipt.compiles
    end
  end
  return t, summary
end

return rows
