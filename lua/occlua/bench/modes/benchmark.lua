-- The mode `benchmark`: times each variant at full size, and sets its rate against the card's peak.
local cases = require "occlua.bench.cases"
local lists = require "occlua.base.lists"
local pack = require "occlua.base.pack"
local rows = require "occlua.bench.rows"

local benchmark = {}

---@param variants occlua.Parameters[]
---@return occlua.Parameters[] variants each once, in the order of their first appearance
local function without_repeats(variants)
  local alike, keys = lists.group_by(variants, pack.encode)
  return lists.map(keys, function(key) return alike[key][1] end)
end

---@param context occlua.BenchContext
---@param outcome occlua.BenchOutcome
---@return occlua.BenchRow[]
function benchmark.run(context, outcome)
  local variants = without_repeats(cases.full_size(context))
  local timed = rows.time(context, cases.with_launches(context, variants))
  lists.append(outcome.notes, rows.notes_on_peaks(timed))
  return timed
end

return benchmark
