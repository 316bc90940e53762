-- Twins of spec/data/released/plans/scale.cu, for the stand-in GPU.
local twins = {}

local function scale(launch, too_many)
  local y, x = launch.array(1, "f32"), launch.array(2, "f32")
  for i = 0, launch.number(3, "i32") - 1 do
    y[i] = 2 * x[i] + too_many
  end
  return 1000
end

function twins.scale(launch) return scale(launch, launch.defines.MODE == 1 and 1 or 0) end

function twins.bounded(launch) return scale(launch, 0) end

function twins.everything(launch)
  local pointed = launch.array(2, "i32")[0] + launch.array(3, "i16")[1] + launch.array(5, "u8")[0]
  local passed = launch.number(6, "i32") + launch.number(8, "i64") + launch.number(9, "f32") + launch.number(10, "u8") + launch.number(11, "u32")
  local variables = launch.variable("offset", "f32")[1] + launch.variable("shift", "i32")[0]
  local true_comparisons = 3
  launch.array(1, "f32")[0] = pointed + passed + variables + true_comparisons
  return 1000
end

return twins
