-- Twins of kernels/data.cu, which makes and compares buffers.
local device = ...

local data = {}

local ELEMENTS = { [0] = "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64" }

local function element_of(launch) return ELEMENTS[launch.number(3, "i32")] end

local function is_float(launch) return element_of(launch):find "f" ~= nil end

-- The buffer that each of these kernels takes first, and its last index.
local function buffer_of(launch) return launch.array(1, element_of(launch)), launch.number(2, "i64") - 1 end

local function bound(launch, position) return launch.number(position, is_float(launch) and "f64" or "i64") end

function data.fill(launch)
  local element = launch.bytes[4]:sub(1, device.size_of(element_of(launch)))
  device.write(launch.number(1, "i64"), element:rep(launch.number(2, "i64")))
end

function data.iota(launch)
  local buffer, last = buffer_of(launch)
  for i = 0, last do
    buffer[i] = bound(launch, 4) + i * bound(launch, 5)
  end
end

function data.uniform(launch)
  local buffer, last = buffer_of(launch)
  local least, most = bound(launch, 4), bound(launch, 5)
  math.randomseed(launch.number(6, "i64"))
  for i = 0, last do
    buffer[i] = is_float(launch) and least + math.random() * (most - least) or math.random(least, most)
  end
end

function data.peak(launch)
  local buffer, last = buffer_of(launch)
  local most = launch.array(4, "f64")
  for i = 0, last do
    most[0] = math.max(most[0], math.abs(buffer[i]))
  end
end

function data.compare(launch)
  local buffer, last = buffer_of(launch)
  local wanted, found = launch.array(4, element_of(launch)), launch.array(7, "i64")
  local rtol, atol = launch.number(5, "f64"), launch.number(6, "f64")
  for i = last, 0, -1 do
    local is_near = math.abs(buffer[i] - wanted[i]) <= atol + rtol * math.abs(wanted[i])
    if not is_near then
      found[0], found[1] = found[0] + 1, ~i
    end
  end
end

return data
