-- Twins of kernels/data.cu, which makes, copies and compares buffers.
local device = ...
local digest = require "occlua.native.digest"

local data = {}

local ELEMENTS = { [0] = "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64" }

local function element_of(launch) return ELEMENTS[launch.number(3, "i32")] end

local function is_float(launch) return element_of(launch):find "f" ~= nil end

-- The buffer that each of these kernels takes first, and its last index.
local function buffer_of(launch) return launch.array(1, element_of(launch)), launch.number(2, "i64") - 1 end

local function size_of(launch) return launch.number(2, "i64") * device.size_of(element_of(launch)) end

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

local RANDOM_PERIOD = 1021 -- elements, after which the values repeat, as guard zones are large

function data.uniform(launch)
  local buffer, last = buffer_of(launch)
  local least, most = bound(launch, 4), bound(launch, 5)
  math.randomseed(launch.number(6, "i64"))
  for i = 0, math.min(last, RANDOM_PERIOD - 1) do
    buffer[i] = is_float(launch) and least + math.random() * (most - least) or math.random(least, most)
  end
  if last >= RANDOM_PERIOD then
    local address = launch.number(1, "i64")
    local period = device.read(address, RANDOM_PERIOD * device.size_of(element_of(launch)))
    device.write(address, period:rep(last // RANDOM_PERIOD + 1):sub(1, size_of(launch)))
  end
end

function data.copy(launch) device.write(launch.number(1, "i64"), device.read(launch.number(4, "i64"), size_of(launch))) end

function data.checksum(launch)
  local hash = digest.sha256(device.read(launch.number(1, "i64"), size_of(launch)))
  local sum = launch.array(4, "i64")
  sum[0] = sum[0] + tonumber(hash:sub(1, 16), 16)
end

function data.nothing() end

function data.peak(launch)
  local buffer, last = buffer_of(launch)
  local most = launch.array(4, "f64")
  for i = 0, last do
    most[0] = math.max(most[0], math.abs(buffer[i]))
  end
end

function data.compare_runs(launch)
  local buffer, last = buffer_of(launch)
  local wanted, found = launch.array(4, element_of(launch)), launch.array(8, "i64")
  local rtol, atol, ignored = launch.number(5, "f64"), launch.number(6, "f64"), launch.number(7, "i64")
  if device.read(launch.number(1, "i64"), size_of(launch)) == device.read(launch.number(4, "i64"), size_of(launch)) then
    return
  end
  for i = last, 0, -1 do
    local limit = is_float(launch) and atol + rtol * math.abs(wanted[i]) or 0
    if buffer[i] ~= ignored and math.abs(buffer[i] - wanted[i]) > limit then
      found[0], found[1] = found[0] + 1, ~i
    end
  end
end

function data.compare(launch)
  local buffer, last = buffer_of(launch)
  local wanted, found = launch.array(4, ELEMENTS[launch.number(5, "i64")]), launch.array(8, "i64")
  local rtol, atol = launch.number(6, "f64"), launch.number(7, "f64")
  for i = last, 0, -1 do
    local is_near = math.abs(buffer[i] - wanted[i]) <= atol + rtol * math.abs(wanted[i])
    if not is_near then
      found[0], found[1], found[2] = found[0] + 1, ~i, math.max(found[2], i)
    end
  end
end

return data
