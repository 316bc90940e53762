-- Chooses the winners: for a run, for a store, for the shards of a run on Slurm and for another tuner's file alike.
-- Outcomes are ranked together only if they solve the same problem on the same model of card.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local outcomes = require "occlua.results.outcome"
local pack = require "occlua.base.pack"

local ranking = {}

---@param p occlua.Parameters
---@param sizes string[] the parameters that set the problem
---@return string key the same for configurations that solve the same problem
function ranking.problem_of(p, sizes)
  if #sizes == 0 then
    return ""
  end
  return pack.encode(outcomes.labels(maps.pick(p, sizes)))
end

---@param all occlua.Outcome[]
---@param sizes string[]
---@return occlua.Outcome[][] groups of those that can win, one for each model of card and problem size
function ranking.groups(all, sizes)
  local groups = lists.group_by(lists.filter(all, outcomes.score), function(outcome)
    return (outcome.card or "") .. ranking.problem_of(outcome.parameters, sizes)
  end)
  return lists.map(maps.keys(groups), function(key) return groups[key] end)
end

---@param group occlua.Outcome[]
---@param count integer
---@return occlua.Outcome[] best so many, the winner first
function ranking.best(group, count)
  return lists.least(group, count, function(outcome) return outcomes.score(outcome), outcome.order or 0 end)
end

---A final's verdict of "too close to tell" counts only beside a winner that was timed with it.
---@param outcome occlua.Outcome
---@param winner occlua.Outcome
---@return boolean
local function ties_with(outcome, winner)
  if outcome.final and outcome.final.is_close and outcome.timed_with == winner.timed_with then
    return true
  end
  return outcomes.score(outcome) == outcomes.score(winner)
end

---Marks the winner of each group, and those that tie with it.
---@param all occlua.Outcome[]
---@param sizes string[]
---@return occlua.Outcome[] winners
function ranking.decide(all, sizes)
  return lists.map(ranking.groups(all, sizes), function(group)
    local winner = ranking.best(group, 1)[1]
    winner.is_winner = true
    for _, outcome in ipairs(group) do
      if outcome ~= winner and ties_with(outcome, winner) then
        outcome.is_tie = true
      end
    end
    return winner
  end)
end

return ranking
