-- Twins of support/state.cu.
local twins = {}

local NETWORK_US, US_FOR_A_SHIFT, US_FOR_A_TILE = 100, 2, 10

-- One thread's. Insertion is quick on what is sorted already.
function twins.sort(launch)
  local out, input = launch.array(1, "f32"), launch.array(2, "f32")
  local shifts = 0
  for i = 0, 31 do
    local x, j = input[i], i
    while j > 0 and out[j - 1] > x do
      out[j] = out[j - 1]
      j, shifts = j - 1, shifts + 1
    end
    out[j] = x
  end
  return launch.defines.NETWORK == 1 and NETWORK_US or 1 + US_FOR_A_SHIFT * shifts
end

local function take_tiles(launch, next_tile)
  local done, us = launch.array(1, "i32"), 1
  while next_tile[0] < launch.number(2, "u32") do
    done[next_tile[0]] = 1
    next_tile[0] = next_tile[0] + 1
    us = us + US_FOR_A_TILE
  end
  return us
end

function twins.drain(launch) return take_tiles(launch, launch.array(3, "u32")) end

function twins.drain_variable(launch) return take_tiles(launch, launch.variable("taken", "u32")) end

function twins.start_at(launch)
  launch.array(1, "u32")[0] = launch.number(2, "u32")
  return 5
end

function twins.append(launch)
  local length = launch.array(2, "u32")
  launch.array(1, "i32")[length[0]] = -1
  length[0] = length[0] + 1
  return 1000
end

function twins.scale(launch)
  local out, input = launch.array(1, "f32"), launch.array(2, "f32")
  for i = 0, launch.number(4, "i32") - 1 do
    out[i] = 2 * input[i]
  end
  local us = 2000
  for buffer = 1, 3 do
    local offset = launch.number(4 + buffer, "i32")
    if offset ~= 0 then
      launch.array(buffer, "f32")[offset] = 7
      us = 1000
    end
  end
  return us
end

local function write_thirds(launch, element)
  for i = 0, launch.block - 1 do
    launch.array(1, element)[i] = i / 3 * (1 + launch.number(2, "f32"))
  end
  return 1000
end

function twins.thirds(launch) return write_thirds(launch, "f32") end

function twins.rough_thirds(launch) return write_thirds(launch, "bf16") end

return twins
