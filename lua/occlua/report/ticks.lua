-- Chooses the round values at which an axis has its ticks. Each function is told about how many are wanted.
local lists = require "occlua.base.lists"

local ticks = {}

local TOLERANCE = 1e-9 -- of a step, for rounding errors

---A column with one of these in its name is read in powers of two.
local BINARY_WORDS = { "smem", "block", "registers", "threads", "warps" }

---@param axis occlua.Scale
---@return boolean
local function is_binary(axis)
  return lists.any(BINARY_WORDS, function(word) return axis.column:find(word) end)
end

---A round distance between ticks.
---@param axis occlua.Scale
---@param count integer
---@return number step
function ticks.step(axis, count)
  local rough = (axis.most / 2 - axis.least / 2) / math.max(count - 1, 1) * 2 -- in halves, which can't overflow
  if axis.is_whole and rough > 2 and is_binary(axis) then
    return 2.0 ^ math.ceil(math.log(rough, 2))
  end

  local power = 10.0 ^ math.floor(math.log(rough, 10))
  local factors = axis.is_whole and { 1, 2, 5 } or { 1, 2, 2.5, 5 }
  local factor = lists.find(factors, function(each) return rough <= each * power end) or 10
  if axis.is_whole then
    return math.max(factor * power, 1)
  end
  return factor * power
end

---@param value number
---@param step number
---@return number steps from 0 to the nearest tick at or below the value
function ticks.steps_below(value, step) return (value / step + TOLERANCE) // 1 end

---@param value number
---@param step number
---@return number steps from 0 to the nearest tick at or above the value
function ticks.steps_above(value, step) return -ticks.steps_below(-value, step) end

---The multiples of a step that lie on the axis.
---@param axis occlua.Scale
---@param step number
---@param count integer
---@return number[] values
function ticks.evenly(axis, step, count)
  local first = ticks.steps_above(axis.least, step)
  local values = {}
  for i = 0, count + 2 do
    local value = (first + i) * step
    if value <= axis.most + TOLERANCE * step then
      table.insert(values, value)
    end
  end
  return values
end

---Powers of ten, and 2 and 5 times each where there is room.
---@param axis occlua.Scale
---@param count integer
---@return number[] values
function ticks.by_decade(axis, count)
  local low, high = math.log(axis.least, 10), math.log(axis.most, 10)
  local decades = high - low
  local stride = math.max(1, math.ceil(decades / count))
  local factors = { 1 }
  if 3 * decades <= count + 1 then
    factors = { 1, 2, 5 }
  end

  local values = {}
  for power = math.floor(low), math.ceil(high), stride do
    for _, factor in ipairs(factors) do
      local value = factor * 10.0 ^ power
      if value >= axis.least and value <= axis.most then
        table.insert(values, value)
      end
    end
  end
  return values
end

---@param a any
---@param b any
---@return integer divisor the greatest that they share; 0 unless both are integers
local function shared_divisor(a, b)
  if math.type(a) ~= "integer" or math.type(b) ~= "integer" then
    return 0
  elseif b == 0 then
    return math.abs(a)
  end
  return shared_divisor(b, a % b)
end

---How many categories lie from one tick to the next. Among multiples of 8, such as block sizes, it is a power of two.
---@param categories any[]
---@param count integer
---@return integer
local function category_stride(categories, count)
  local stride = math.max(1, math.ceil(#categories / math.max(count, 1)))
  local unit = shared_divisor(categories[1], categories[2])
  if stride > 2 and unit > 0 and unit % 8 == 0 then
    return 1 << math.ceil(math.log(stride, 2))
  end
  return stride
end

---Every so many categories. Among numbers it starts where they are roundest: 128, 256 and not 32, 160.
---@param categories any[]
---@param count integer
---@return integer[] places
function ticks.among_categories(categories, count)
  local stride = category_stride(categories, count)
  local start = 1
  local greatest_divisor = 0
  for first = 1, stride do
    local divisor = shared_divisor(categories[first], categories[first + stride])
    if divisor > greatest_divisor then
      start = first
      greatest_divisor = divisor
    end
  end

  local places = {}
  for place = start, #categories, stride do
    table.insert(places, place)
  end
  return places
end

return ticks
