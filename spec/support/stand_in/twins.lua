-- Twins of kernels.cu. Each changes the memory, and gives the microseconds that it took.
local twins = {}

local LUCKY_BLOCK, LUCKY_US, LUCKY_RUNS = 7, 2040, 4
local lucky_runs = 0

-- A card named Slow prefers the other end of a range of times. One launch is quicker in its first few runs.
function twins.wait(launch)
  local us = launch.number(2, "f32")
  launch.array(1, "i32")[0] = 1
  if launch.card == "Slow" then
    return 2 * (5000 - us)
  elseif launch.block == LUCKY_BLOCK and us == LUCKY_US and lucky_runs < LUCKY_RUNS then
    lucky_runs = lucky_runs + 1
    return 1989
  end
  return us
end

local SLOW, FAST, FAULT, HANG, WRONG, DIES, SPOILS_INPUT, REFUSED, MISLEADS = 0, 1, 2, 3, 4, 5, 7, 8, 9

function twins.twice(launch)
  local mode = launch.defines.MODE or SLOW
  if mode == FAULT then
    launch.array(1, "f32")[1 << 40] = 0
  elseif mode == HANG then
    return math.huge
  elseif mode == DIES then
    os.execute("kill -9 " .. require("occlua.native.system").pid())
  elseif mode == REFUSED then
    launch.fault("too many resources requested for launch", "cudaErrorLaunchOutOfResources")
  elseif mode == MISLEADS then
    launch.fault("allocating, and no cudaErrorInvalidValue", "cudaErrorLaunchFailure")
  end
  local y, x = launch.array(1, "f32"), launch.array(2, "f32")
  for i = 0, launch.number(3, "i32") - 1 do
    y[i] = 2 * x[i] + (mode == WRONG and i == 5 and 1 or 0)
    if mode == SPOILS_INPUT then
      x[i] = 0
    end
  end
  return ({ [SLOW] = 4000, [FAST] = 2000 })[mode] or 1000
end

function twins.hungry(launch) return launch.registers == 40 and 1000 or 2000 end

return twins
