-- What a run has to say of rows that passed: each kind of warning once, with how many rows it holds for.
local lists = require "occlua.base.lists"
local outcomes = require "occlua.results.outcome"
local problem = require "occlua.base.problem"
local rates = require "occlua.tune.rates"
local text = require "occlua.base.text"
local vocabulary = require "occlua.vocabulary"

local warnings = {}

---@param count integer
---@param example occlua.Outcome
---@return string as "3 rows, such as block=32"
local function which_rows(count, example)
  local configuration = vocabulary.describe(example.parameters)
  if configuration == "" then
    return "the only row"
  elseif count == 1 then
    return configuration
  end
  return ("%s rows, such as %s"):format(text.grouped(count), configuration)
end

---Warnings are of one kind if they are the same up to their first colon.
---@param all occlua.Outcome[]
local function tell_row_warnings(all)
  local cases = {}
  for _, outcome in ipairs(all) do
    for _, words in ipairs(text.lines(outcomes.cells(outcome).warning or "")) do
      table.insert(cases, { outcome = outcome, words = words })
    end
  end
  local cases_of, kinds = lists.group_by(cases, function(case) return (case.words:gsub(":.*", "")) end)
  for _, kind in ipairs(kinds) do
    local first = cases_of[kind][1] --[[@as { outcome: occlua.Outcome, words: string }]]
    problem.warn("%s (%s)", first.words, which_rows(#cases_of[kind], first.outcome))
  end
end

---@param all occlua.Outcome[]
---@param gpu occlua.Gpu
local function tell_impossible_rates(all, gpu)
  local function share_of(outcome) return outcomes.cells(outcome).share_of_peak or 0 end
  local above = lists.filter(all, function(outcome) return share_of(outcome) > 1 end)
  local worst = lists.least(above, 1, function(outcome) return -share_of(outcome) end)[1]
  if not worst then
    return
  end
  local nearest = rates.share(gpu, outcomes.cells(worst), worst.arithmetic) --[[@as occlua.Share]]
  local causes = "The kernel skips some of its work, or the plan's flops are too many."
  if nearest.peak.unit == "GB/s" then
    causes = "The kernel skips some of its work, the plan's bytes are too many, or the data stay in the L2 cache "
      .. "between runs (flush_l2 = true prevents that)."
  end
  problem.warn(
    "share_of_peak is %s, above what the card can do: its peak is %s (%s). %s",
    text.percent(nearest.share),
    rates.describe_peak(nearest.peak),
    which_rows(#above, worst),
    causes
  )
end

---@param all occlua.Outcome[] of one model of card
---@param gpu occlua.Gpu
function warnings.tell(all, gpu)
  local passed = lists.filter(all, function(outcome) return outcomes.cells(outcome).status == "ok" end)
  tell_row_warnings(passed)
  tell_impossible_rates(passed, gpu)
end

return warnings
