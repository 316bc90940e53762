-- A twin of `thirds` in support/state.cu, whose time depends on all that a plan can change.
local twins = {}

function twins.thirds(launch)
  local y, error = launch.array(1, "f32"), launch.number(2, "f32")
  for i = 0, 3 do
    y[i] = i / 3 * (1 + error)
  end
  local best_block = launch.grid == 1 and 96 or 32
  return 2000 + 4 * math.abs(launch.block - best_block) + launch.block / 4 - 3000 * error
end

return twins
