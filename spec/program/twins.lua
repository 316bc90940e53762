-- Twins of app.cu, for the fake program and for the stand-in GPU alike. They ask only for `array`, `at`, `variable`,
-- `registers`, `code`, `defines` and `is_replay`.
local twins = {}

local function copy(y, x, factor)
  for i = 0, 3 do
    y[i] = factor * x[i]
  end
end

-- Whether it runs the very instructions that the cubin in that variable of the environment has for it.
local function has_code_of(variable, symbol, launch)
  local file <close> = io.open(os.getenv(variable) or "", "rb")
  return file and require("occlua.native.binary").sections(file:read "a")[".text." .. symbol] == launch.code
end

-- But for APP_FAVOURITE, 40 registers are the best, but with 32 it is quicker still, and wrong.
function twins.hungry(launch)
  copy(launch.array(1, "f32"), launch.array(2, "f32"), launch.registers == 32 and 3 or launch.defines.FACTOR or 2)
  if has_code_of("APP_FAVOURITE", "_Z6hungryPfPKf", launch) then
    return 800
  elseif launch.registers == 40 and (launch.is_replay or not os.getenv "APP_GAINS_NOTHING") then
    return 1000
  end
  return launch.registers == 32 and 500 or 2000 - launch.block // 64
end

function twins.instance(launch)
  copy(launch.array(1, "f32"), launch.array(2, "f32"), 2)
  if has_code_of("APP_SLOW", "_Z8instanceILi1EEvPfPKf", launch) then
    return 3000
  end
  return launch.registers > 64 and 1000 or 2000
end

function twins.copy_of(launch)
  copy(launch.array(1, "f32"), launch.array(2, "f32"), 1)
  return 1000
end

function twins.through(launch)
  local pair = launch.array(1, "i64")
  copy(launch.at(pair[0], "f32"), launch.at(pair[1], "f32"), 1)
  return 1000
end

function twins.look_up(launch)
  local table = launch.variable("table", "f32")
  table[0] = table[0] + launch.at(launch.variable("chosen", "i64")[0], "f32")[0] + launch.array(1, "f32")[0]
  return 1000
end

function twins.add_up(launch)
  launch.array(1, "f32")[0] = launch.is_replay and 1000.01 or 1000
  return 1000
end

function twins.tick(launch)
  launch.array(1, "f32")[0] = launch.is_replay and 5 or 7
  return 1000
end

twins.fetch = twins.tick

function twins.idle() return 1000 end

return twins
