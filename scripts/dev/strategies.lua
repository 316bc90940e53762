-- Judges the search strategies on fully measured spaces: the best time found over the optimum, as the
-- median of several seeds for each space, and the geometric mean of those.
local occ = require "occlua"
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

local strategies, rows, total = o.strategy or { "random", "local", "auto" }, {}, { space = "geometric mean" }
for i, path in ipairs(o.files) do
  local optimum = occ.load(path):min "time_us".time_us
  rows[i] = { space = path:match "[^/]*$" }
  for _, strategy in ipairs(strategies) do
    local ratios = {}
    for seed = o.first_seed, o.first_seed + o.seeds - 1 do
      local t = occ.tune({ replay = path, folder = "." }, { strategy = strategy, budget = o.budget, seed = seed })
      ratios[#ratios + 1] = t:min "time_us".time_us / optimum
    end
    rows[i][strategy] = statistics.summarize(ratios).median
    total[strategy] = (total[strategy] or 1) * rows[i][strategy] ^ (1 / #o.files)
  end
end
rows[#rows + 1] = total
out:result(occ.table(rows, { "space", table.unpack(strategies) }))
