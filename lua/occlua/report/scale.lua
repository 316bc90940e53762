-- The axes of a plot: where a value lies, and the ticks and words that go with it.
local text = require "occlua.base.text"

local scale = {}

---@class occlua.Scale
---@field title string
---@field column string
---@field least number
---@field most number
---@field log boolean?
---@field whole boolean? its values are integers
---@field step number? between ticks, once the ends are rounded to it
---@field categories any[]? in place of numbers; the first lies at 1
local Scale = {}
Scale.__index = Scale

local UNITS =
  { us = "µs", gbps = "GB/s", gflops = "GFLOP/s", smem = "bytes", stores = "bytes", loads = "bytes", stack = "bytes" }
local SHARES = { occupancy = true, tail = true, spread = true, share_of_peak = true }

---@param column string
---@return boolean is_share whether it holds fractions, which are shown in percent
function scale.is_share(column) return SHARES[column] ~= nil end

---@param column string
---@return string as "time (µs)"
function scale.title(column)
  local unit = not column:find "^limit_" and UNITS[column:match "[^_]*$"]
  return unit and ("%s (%s)"):format(column:gsub("_us$", ""), unit) or column
end

---@param column string
---@param value any
---@return string
function scale.label(column, value)
  if not math.type(value) then
    return tostring(value)
  elseif SHARES[column] then
    return text.percent(value)
  elseif column:find "smem" and value >= 1024 and value % 1024 == 0 then
    return ("%dK"):format(value // 1024)
  elseif math.abs(value) >= 1e4 and math.abs(value) < 1e15 then
    return text.grouped(math.floor(value + 0.5))
  end
  return ("%.6g"):format(value)
end

---@param column string
---@param least number
---@param most number
---@param log boolean?
---@return occlua.Scale
function scale.numeric(column, least, most, log)
  local whole = math.type(least) == "integer" and math.type(most) == "integer" and not SHARES[column]
  if least == most then
    least = SHARES[column] and not log and most > 0 and 0.0 or least
  end
  if least == most then
    local margin = log and least / 2 or whole and 1 or math.abs(least) / 10 + (least == 0 and 1 or 0)
    least, most = least - margin, SHARES[column] and most <= 1 and math.min(1, most + margin) or most + margin
  end
  return setmetatable(
    { column = column, title = scale.title(column), least = least + 0.0, most = most + 0.0, log = log, whole = whole },
    Scale
  )
end

---@param column string
---@param categories any[]
---@return occlua.Scale
function scale.ordinal(column, categories)
  return setmetatable(
    { column = column, title = scale.title(column), least = 0.5, most = #categories + 0.5, categories = categories },
    Scale
  )
end

---@param value number
---@return number share from 0 at the least to 1 at the most
function Scale:place(value)
  if self.log then
    return (math.log(value) - math.log(self.least)) / (math.log(self.most) - math.log(self.least))
  end
  return (value / 2 - self.least / 2) / (self.most / 2 - self.least / 2)
end

---`place` times `length`, for loops over millions of values.
---@param length number
---@return fun(value: number): number
function Scale:placer(length)
  if self.log then
    return function(value) return self:place(value) * length end
  end
  local start, span = self.least / 2, self.most / 2 - self.least / 2
  return function(value) return (value / 2 - start) / span * length end
end

---@param share number
---@return number value
function Scale:at(share)
  return self.log and self.least * (self.most / self.least) ^ share or self.least * (1 - share) + self.most * share
end

---@param value number
---@return string
function Scale:label(value)
  local category = self.categories and self.categories[value]
  local label = scale.label(self.column, category == nil and value or category)
  return self.most >= 1e4 and label:gsub("^(%d)(%d%d%d)$", "%1,%2") or label
end

local POWERS_OF_TWO = { "smem", "block", "registers", "threads", "warps" }

---@param self occlua.Scale
---@param most integer ticks
---@return number step
local function step_for(self, most)
  local rough = (self.most / 2 - self.least / 2) / math.max(most - 1, 1) * 2
  for _, word in ipairs(POWERS_OF_TWO) do
    if self.column:find(word) and self.whole and rough > 2 then
      return 2.0 ^ math.ceil(math.log(rough, 2))
    end
  end
  local power = 10.0 ^ math.floor(math.log(rough, 10))
  local step = power
    * (
      rough <= power and 1
      or rough <= 2 * power and 2
      or rough <= 2.5 * power and not self.whole and 2.5
      or rough <= 5 * power and 5
      or 10
    )
  return (self.whole or self.categories) and math.max(step, 1) or step
end

---@param a any
---@param b any
---@return integer divisor the greatest that they share; 0 unless both are integers
local function shared_divisor(a, b)
  if math.type(a) ~= "integer" or math.type(b) ~= "integer" then
    return 0
  end
  return b == 0 and math.abs(a) or shared_divisor(b, a % b)
end

---Every so many categories. Among numbers it starts where they are roundest: 128, 256 and not 32, 160.
---@param categories any[]
---@param most integer
---@return integer[] places
local function category_ticks(categories, most)
  local stride, start, roundest, ticks = math.max(1, math.ceil(#categories / math.max(most, 1))), 1, 0, {}
  if math.type(categories[1]) and stride > 2 then
    local unit = shared_divisor(categories[1], categories[2])
    stride = unit % 8 == 0 and unit > 0 and 1 << math.ceil(math.log(stride, 2)) or stride
  end
  for first = 1, stride do
    local divisor = shared_divisor(categories[first], categories[first + stride])
    start, roundest = divisor > roundest and first or start, math.max(divisor, roundest)
  end
  for place = start, #categories, stride do
    ticks[#ticks + 1] = place
  end
  return ticks
end

---@param most integer
---@return number[] values that are round, and at most about that many
function Scale:ticks(most)
  local ticks = {}
  if self.log and self.most / self.least >= 4 then
    local first, last = math.floor(math.log(self.least, 10)), math.ceil(math.log(self.most, 10))
    local decades = math.log(self.most, 10) - math.log(self.least, 10)
    for power = first, last, math.max(1, math.ceil(decades / most)) do
      for _, factor in ipairs(3 * decades <= most + 1 and { 1, 2, 5 } or { 1 }) do
        local tick = factor * 10.0 ^ power
        ticks[#ticks + 1] = tick >= self.least and tick <= self.most and tick or nil
      end
    end
  end
  if #ticks >= 2 then
    return ticks
  elseif self.categories then
    return category_ticks(self.categories, most)
  end
  local step = self.step or step_for(self, most)
  local first = -((-self.least / step + 1e-9) // 1)
  ticks = {}
  for i = 0, most + 2 do
    ticks[#ticks + 1] = (first + i) * step <= self.most + 1e-9 * step and (first + i) * step + 0.0 or nil
  end
  return ticks
end

---Widens a linear scale to round ends, and to 0 where the values come near it. A log scale gets a little room
---below, so that its least value doesn't lie on the axis.
---@param most integer ticks
---@param from_zero boolean?
---@return occlua.Scale self
function Scale:round(most, from_zero)
  if self.log then
    self.least = self:at(-0.04) > 0 and self:at(-0.04) or self.least
  else
    self.least = (from_zero or self.least < self.most / 2) and math.min(self.least, 0.0) or self.least
    self.most = from_zero and math.max(self.most, 0.0) or self.most
    local step = step_for(self, most)
    self.step = step
    self.least, self.most = (self.least / step + 1e-9) // 1 * step, -((-self.most / step + 1e-9) // 1) * step
  end
  return self
end

return scale
