-- Times occlua's winner beside Kernel Tuner's, in turn, with one timer.
-- Usage: occlua scripts/dev/winners.lua PLAN STORE KERNEL_TUNER_CACHE
local maps = require "occlua.base.maps"
local occ = require "occlua"
local statistics = require "occlua.base.statistics"
local vocabulary = require "occlua.vocabulary"

local ROUNDS, SAMPLES = 15, 7

local plan = occ.plan(arg[1])

---Compiles the fastest configuration of a tuner's results.
---@param tuner string its name
---@param path string
---@return { tuner: string, parameters: table, kernel: occlua.Kernel, launch: occlua.TimeOptions, times: number[] }
local function winner_of(tuner, path)
  local fastest = occ.load(path):min "time_us"
  local parameters = maps.pick(fastest, maps.keys(plan.over))
  return {
    tuner = tuner,
    parameters = parameters,
    kernel = occ.compile { file = plan.folder .. "/" .. plan.file, kernel = plan.kernel, defines = parameters },
    launch = maps.merge(plan.launch(parameters), { args = plan.args, samples = SAMPLES }),
    times = {},
  }
end

local winners = { winner_of("occlua", arg[2]), winner_of("Kernel Tuner", arg[3]) }
for _ = 1, ROUNDS do
  for _, winner in ipairs(winners) do
    table.insert(winner.times, winner.kernel:time(winner.launch).time_us)
  end
end
for _, winner in ipairs(winners) do
  local median = statistics.summarize(winner.times).median
  print(winner.tuner, vocabulary.describe(winner.parameters), ("%.2f µs"):format(median))
end
