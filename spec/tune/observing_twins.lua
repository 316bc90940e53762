-- Twins with counters and a power. The files `denied` and `unmetered` in the stand-in's folder take those away.
local twins = {}

local function is_set(name)
  local file <close> = io.open(os.getenv "STAND_IN_FOLDER" .. "/" .. name)
  return file ~= nil
end

twins.has_no_sensor = is_set "unmetered"

function twins.refusal() return is_set "denied" and "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES" or nil end

local WATTS_BY_US = { [500] = 100, [1000] = 600, [1010] = 400, [1500] = 300, [1504] = 299, [2000] = 200, [2010] = 200 }
local LUCKY_US, LUCKY_WATTS, LUCKY_RUNS = 1504, 260, 600
local lucky_runs = 0

-- One launch draws less at first: for longer than one measurement, and not for two.
function twins.wait(launch)
  local us = launch.number(2, "f32")
  launch.array(1, "i32")[0] = 1
  local watts = WATTS_BY_US[us]
  if us == LUCKY_US and lucky_runs < LUCKY_RUNS then
    lucky_runs, watts = lucky_runs + 1, LUCKY_WATTS
  end
  return us, { watts = watts, warps = us / 40, issue = 60, dram = 80, sectors = us }
end

-- An H100's SM holds as many blocks as the largest carveout has room for, with a reserved kilobyte each. The kernel needs
-- n blocks to hide its latency. MODE 1 suffers from more, and MODE 2 from a small L1.
function twins.twice(launch)
  local blocks = 2048 // launch.block
  if launch.carveout == 100 then
    blocks = math.min(blocks, 233472 // ((launch.dynamic_smem + 1024 + 127) // 128 * 128))
  end
  local needed, mode = launch.number(3, "i32"), launch.defines.MODE
  local us = 1200 * math.max(1, needed / blocks)
  if mode == 1 and blocks > needed then
    us = us * 1.5
  elseif mode == 2 and launch.carveout == 100 then
    us = us * 1.25
  end
  return us, { warps = 100 * blocks * launch.block / 2048 }
end

return twins
