-- Times the leaders again, in turn, so that the winner is no accident of noise.
local lists = require "occlua.base.lists"
local outcomes = require "occlua.results.outcome"
local ranking = require "occlua.results.ranking"
local statistics = require "occlua.base.statistics"

local finals = {}

local NEAR = 1.05 -- a leader is within this ratio of the best
local MOST_LEADERS, ROUNDS = 8, 9
local MOST_REPEATS = 3
local LEAST_DIFFERENCE = 0.002 -- as a share: samples can agree more closely than runs do

---@param group occlua.Outcome[] that are ranked together
---@return occlua.Outcome[] leaders the best first
local function leaders_of(group)
  local best = ranking.best(group, MOST_LEADERS)
  local limit = NEAR * outcomes.score(best[1])
  return lists.filter(best, function(outcome) return outcomes.score(outcome) <= limit end)
end

---@param own { median: number, error: number }
---@param best { median: number, error: number }
---@return boolean whether the two differ by no more than two standard errors
local function is_within_noise(own, best)
  return own.median / best.median - 1 <= math.max(LEAST_DIFFERENCE, 2 * math.sqrt(own.error ^ 2 + best.error ^ 2))
end

---@param results { samples: number[], failure: occlua.Failure? }[]
---@return occlua.Final[]
local function finals_from(results)
  local summaries, best = {}, nil
  for i, result in ipairs(results) do
    if not result.failure then
      summaries[i] = statistics.summarize(result.samples)
      if not best or summaries[i].median < best.median then
        best = summaries[i]
      end
    end
  end
  local list = {}
  for i, result in ipairs(results) do
    local failure, own = result.failure, summaries[i]
    if failure then
      list[i] = { cells = { status = failure.status, message = failure.message }, is_transient = failure.is_transient }
    else
      list[i] = { cells = { time_us = own.median, spread = own.spread, samples = ROUNDS } }
      if best and own ~= best and is_within_noise(own, best) then
        list[i].is_close = true
      end
    end
  end
  return list
end

---@param run occlua.Run
---@param leaders occlua.Outcome[]
local function time_again(run, leaders)
  local configurations = lists.map(leaders, function(outcome) return outcome.parameters end)
  for i, final in ipairs(finals_from(run.backend:time_in_turn(configurations, ROUNDS))) do
    run:add_rates(final.cells, leaders[i].parameters)
    leaders[i].final = final
    if run.store then
      run.store:save(leaders[i])
    end
  end
end

---@param run occlua.Run
---@return boolean has_timed false if every group's best has been in the finals, or has no rival
local function time_untried_leaders(run)
  local has_timed = false
  for _, group in ipairs(ranking.groups(run.outcomes, run.sizes)) do
    local leaders = leaders_of(group)
    if #leaders > 1 and not leaders[1].final then
      time_again(run, leaders)
      has_timed = true
    end
  end
  return has_timed
end

---The finals of an earlier run stand, unless a row was timed since.
---@param run occlua.Run
---@return boolean whether they do
local function adopt_earlier_finals(run)
  local function is_newly_timed(outcome) return not outcome.is_reused and outcome.cells.time_us end
  local finalists = lists.filter(run.outcomes, function(outcome) return outcome.earlier_final end)
  if #finalists == 0 or lists.any(run.outcomes, is_newly_timed) then
    return false
  end
  for _, outcome in ipairs(finalists) do
    outcome.final = outcome.earlier_final
    run:add_rates(outcome.final.cells, outcome.parameters)
  end
  return true
end

---Call it in a task of the loop. Only times are compared in the finals, so a run with an objective has none.
---@param run occlua.Run
function finals.hold(run)
  if run.backend.mode ~= "timed" or run.settings.finals == false or run.objective then
    return
  elseif adopt_earlier_finals(run) then
    return
  end
  -- On a card that has warmed up, the leaders may fall behind a row that wasn't among them.
  for _ = 1, MOST_REPEATS do
    if not time_untried_leaders(run) then
      return
    end
  end
end

return finals
