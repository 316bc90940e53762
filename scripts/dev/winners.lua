-- Times occlua's winner beside Kernel Tuner's, in turn, with one timer.
-- Usage: occlua scripts/dev/winners.lua PLAN STORE KERNEL_TUNER_CACHE
local maps = require "occlua.base.maps"
local occ = require "occlua"
local statistics = require "occlua.base.statistics"
local vocabulary = require "occlua.vocabulary"

local plan, ours, theirs = occ.plan(arg[1]), occ.load(arg[2]):min "time_us", occ.load(arg[3]):min "time_us"
local sides = {}
for i, row in ipairs { ours, theirs } do
  local p = maps.pick(row, maps.keys(plan.over))
  local kernel = occ.compile { file = plan.folder .. "/" .. plan.file, kernel = plan.kernel, defines = p }
  sides[i] = { p = p, kernel = kernel, launch = maps.merge(plan.launch(p), { args = plan.args, samples = 7 }) }
end
for _ = 1, 15 do
  for _, side in ipairs(sides) do
    table.insert(side, side.kernel:time(side.launch).time_us)
  end
end
for i, side in ipairs(sides) do
  print(
    i == 1 and "occlua" or "Kernel Tuner",
    vocabulary.describe(side.p),
    ("%.2f µs"):format(statistics.summarize(side).median)
  )
end
