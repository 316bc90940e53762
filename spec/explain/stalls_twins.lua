-- The twin of stalls_spec.lua's kernel. Its last argument chooses what the counters say, and the file `stalls.lua` in the
-- stand-in's folder has its samples.
local twins = {}

local folder = os.getenv "STAND_IN_FOLDER"

local COUNTERS = { { dram = 10, issue = 20 }, { dram = 90, issue = 20 }, { dram = 10, issue = 80 } }

function twins.refusal()
  local file <close> = io.open(folder .. "/denied")
  return file and "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
end

function twins.gather(launch)
  launch.array(1, "f32")[0] = 1
  local counters = COUNTERS[launch.number(3, "i32")]
  return 1000, { dram = counters.dram, issue = counters.issue, stalls = loadfile(folder .. "/stalls.lua") }
end

return twins
