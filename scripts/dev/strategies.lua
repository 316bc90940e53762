-- Judges the search strategies on fully measured spaces: the best time found over the optimum, as the
-- median of several seeds for each space, and the geometric mean of those.
local lists = require "occlua.base.lists"
local occ = require "occlua"
local paths = require "occlua.base.paths"
local statistics = require "occlua.base.statistics"
local values = require "occlua.base.values"

local o, out = occ.command {
  name = "occlua scripts/dev/strategies.lua",
  summary = "Judge the search strategies by replay",
  { "files", "fully measured spaces", count = "+" },
  { "--strategy", "one to judge; all by default", count = "*" },
  { "--budget", "evaluations", check = values.positive, default = 200 },
  { "--seeds", "how many", check = values.positive, default = 20 },
  { "--first-seed", "the first of them", check = values.count, default = 1 },
  "format",
}
local strategies = o.strategy or { "random", "local", "auto" }

---@param path string
---@param strategy string
---@param optimum number the least time in the space
---@return number ratio of the best time that a search finds to the optimum, as the median of the seeds
local function judge(path, strategy, optimum)
  local ratios = {}
  for seed = o.first_seed, o.first_seed + o.seeds - 1 do
    local t = occ.tune({ replay = path, folder = "." }, { strategy = strategy, budget = o.budget, seed = seed })
    table.insert(ratios, t:min("time_us").time_us / optimum)
  end
  return statistics.summarize(ratios).median
end

local rows = {}
for _, path in ipairs(o.files) do
  local optimum = occ.load(path):min("time_us").time_us
  ---@type table<string, any>
  local row = { space = paths.name_of(path) }
  for _, strategy in ipairs(strategies) do
    row[strategy] = judge(path, strategy, optimum)
  end
  table.insert(rows, row)
end

local means = { space = "geometric mean" }
for _, strategy in ipairs(strategies) do
  local mean = 1
  for _, row in ipairs(rows) do
    mean = mean * row[strategy] ^ (1 / #rows)
  end
  means[strategy] = mean
end
table.insert(rows, means)

out:result(occ.table(rows, lists.concat({ "space" }, strategies)))
