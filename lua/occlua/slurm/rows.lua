-- Moves rows between a run's store and its shards.
local files = require "occlua.base.files"
local finals = require "occlua.tune.finals"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local merge = require "occlua.store.merge"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local runs = require "occlua.tune.run"
local shares = require "occlua.tune.shares"
local stores = require "occlua.store"
local tables = require "occlua.base.tables"

local rows = {}

---@class occlua.Entry
---@field shard integer? that it came from, in a run on Slurm

---@param path string a store
---@param whole occlua.Space
---@param count integer of shards
---@return table<integer, integer[]> ids of its rows, by the shard that each falls to
local function hands_of(path, whole, count)
  local store <close> = stores.open(path)
  local hands, owner = {}, shares.owners(whole, count)
  for row in store:rows "parameters" do
    local point = whole:point_of((json.decode(row.parameters, path)))
    local index = point and owner(point)
    if index then
      hands[index] = hands[index] or {}
      table.insert(hands[index], row.id)
    end
  end
  return hands
end

---Gives each new shard the rows that the store has for it, so that they aren't measured again.
---@param path string the run's store
---@param folder occlua.Folder
---@param indices integer[]
---@param whole occlua.Space
---@param count integer of shards
function rows.deal(path, folder, indices, whole, count)
  local new = lists.filter(indices, function(index) return not files.kind(folder:file(index, "db")) end)
  local hands = #new > 0 and hands_of(path, whole, count) or {}
  for _, index in ipairs(new) do
    if hands[index] then
      merge.copy(folder:file(index, "db"), path, hands[index])
    end
  end
end

---Merges shards' stores into the run's. Their plans may differ, as those of a store's own runs do after an edit.
---@param path string
---@param folder occlua.Folder
---@param indices integer[] shards that no task is writing
function rows.gather(path, folder, indices)
  local readable = tables.map(indices, function(index)
    local shard = folder:file(index, "db")
    local store <close>, wrong = problem.try(stores.open, shard)
    if wrong and stores.is_store(shard) then -- and not the empty file of a task that was killed at its start
      problem.warn("%s", wrong)
    end
    return store and shard
  end)
  merge.merge(path, readable, { force = true })
end

---@param folder occlua.Folder
---@param count integer
---@param whole occlua.Space
---@param given occlua.TuneOptions
---@param earlier table<integer, any> the shards that were finished before this command
---@return table<string, table[]> entries by card, each with the index of its `shard`
local function entries_of(folder, count, whole, given, earlier)
  local by_card = {}
  for index = 1, count do
    for _, row in ipairs(folder:rows(index)) do
      local order = given.strategy == "exhaustive" and whole:point_of(row) or row.evaluation * count + index
      row.reused = row.reused or earlier[index] ~= nil
      by_card[row.card] = by_card[row.card] or {}
      table.insert(by_card[row.card], { p = row, row = row, order = order, shard = index })
    end
  end
  return by_card
end

---A shard's own winner and ties count only if that shard holds the winner of all.
---@param run occlua.Run
local function decide(run)
  local winners = {}
  for _, ranking in ipairs(run:rankings()) do
    winners[run:group_of(ranking[1].p)] = ranking[1].shard
  end
  for _, entry in ipairs(run.entries) do
    entry.row.winner = nil
    entry.row.tie = entry.row.tie and winners[run:group_of(entry.p)] == entry.shard or nil
  end
  finals.decide(run)
end

---The finished shards' rows, in the order and with the winners that one run would give them.
---@param folder occlua.Folder
---@param receipts occlua.Receipt[]
---@param whole occlua.Space
---@param given occlua.TuneOptions
---@param earlier table<integer, any>
---@return occlua.Table
---@return occlua.Tuning
function rows.combine(folder, receipts, whole, given, earlier)
  local by_card, all = entries_of(folder, #receipts, whole, given, earlier), {}
  local about = { parameters = whole.names, sizes = receipts[1].sizes, compiles = 0, winners = {} }
  local cards = maps.keys(by_card)
  if #cards > 1 then
    problem.warn(
      "the tasks ran on several models of card (%s), and each has its winner among its own shards only; ask for one "
        .. "model, as in --gres gpu:a100:1",
      table.concat(cards, ", ")
    )
  end
  for _, card in ipairs(cards) do
    local run = runs.new { backend = { mode = "combined" }, given = given, sizes = about.sizes }
    run.entries = lists.least(by_card[card], #by_card[card], function(entry) return entry.order, entry.shard end)
    decide(run)
    for evaluation, entry in ipairs(run.entries) do
      entry.row.evaluation, all[#all + 1] = evaluation, entry.row
      about.winners[#about.winners + 1] = entry.row.winner and entry.row or nil
    end
  end
  for index, receipt in ipairs(receipts) do
    about.compiles = about.compiles + (earlier[index] and 0 or receipt.compiles)
  end
  return results.table(all, whole.names), about
end

return rows
