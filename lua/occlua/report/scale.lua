-- An axis of a plot: where a value lies on it, and the words for its column and its values. What is known of a column,
-- its unit and whether it is a share, comes from results/columns.lua.
local columns = require "occlua.results.columns"
local text = require "occlua.base.text"
local ticks = require "occlua.report.ticks"

local scale = {}

---@class occlua.Scale
---@field title string
---@field column string
---@field least number
---@field most number
---@field is_log boolean?
---@field is_whole boolean? its values are integers
---@field step number? between ticks, once the ends are rounded to it
---@field categories any[]? in place of numbers; the first lies at 1
local Scale = {}
Scale.__index = Scale

local LOG_MARGIN = 0.04 -- the share of a log scale that is added below its least value

---@param column string
---@return boolean is_share whether it holds fractions, which are shown in percent
function scale.is_share(column) return columns.unit_of(column) == "share" end

---A column's name with its unit. An ending that stands for the unit gives way to it, so time_us is "time (µs)". A name
---that ends in the unit itself, as elapsed_s does, is left alone.
---@param column string
---@return string
function scale.title(column)
  local unit = columns.unit_of(column)
  local stem, ending = column:match "^(.*)_([^_]*)$"
  if not unit or unit == "share" or ending == unit then
    return column
  elseif ending == unit:gsub("µ", "u"):lower() then
    return ("%s (%s)"):format(stem, unit)
  end
  return ("%s (%s)"):format(column, unit)
end

---A cell of a column as people read it: "62.5%", "48K" or "49,152".
---@param column string
---@param value any
---@return string
function scale.label(column, value)
  if not math.type(value) then
    return tostring(value)
  elseif scale.is_share(column) then
    return text.percent(value)
  elseif column:find "smem" and value >= 1024 and value % 1024 == 0 then
    return ("%dK"):format(value // 1024)
  elseif math.abs(value) >= 1e4 and math.abs(value) < 1e15 then
    return text.grouped(math.floor(value + 0.5))
  end
  return ("%.6g"):format(value)
end

---@param value number
---@param digits integer
---@return number rounded to so many significant digits
function scale.significant(value, digits)
  local format = "%." .. digits .. "g"
  return tonumber(format:format(value)) --[[@as number]]
end

---The ends of an axis for a column that holds one value only.
---@param axis occlua.Scale
---@param value number
---@return number least
---@return number most
local function range_around(axis, value)
  local is_share = scale.is_share(axis.column)
  if is_share and not axis.is_log and value > 0 then
    return 0, value
  end

  local margin = math.abs(value) / 10
  if axis.is_log then
    margin = value / 2
  elseif axis.is_whole or value == 0 then
    margin = 1
  end
  if is_share and value <= 1 then
    return value - margin, math.min(1, value + margin)
  end
  return value - margin, value + margin
end

---@param column string
---@param least number
---@param most number
---@param is_log boolean?
---@return occlua.Scale
function scale.numeric(column, least, most, is_log)
  local axis = setmetatable({ column = column, title = scale.title(column), is_log = is_log }, Scale)
  axis.is_whole = math.type(least) == "integer" and math.type(most) == "integer" and not scale.is_share(column)
  if least == most then
    least, most = range_around(axis, least)
  end
  axis.least = least + 0.0
  axis.most = most + 0.0
  return axis
end

---An axis with an equal place for each category.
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
  if self.is_log then
    return (math.log(value) - math.log(self.least)) / (math.log(self.most) - math.log(self.least))
  end
  return (value / 2 - self.least / 2) / (self.most / 2 - self.least / 2) -- in halves, which can't overflow
end

---`place` times `length`, for loops over millions of values.
---@param length number
---@return fun(value: number): number
function Scale:placer(length)
  if self.is_log then
    return function(value) return self:place(value) * length end
  end
  local start = self.least / 2
  local span = self.most / 2 - self.least / 2
  return function(value) return (value / 2 - start) / span * length end
end

---The inverse of `place`.
---@param share number
---@return number value
function Scale:at(share)
  if self.is_log then
    return self.least * (self.most / self.least) ^ share
  end
  return self.least * (1 - share) + self.most * share
end

---@param value number on an ordinal axis, the place of a category
---@return string
function Scale:label(value)
  if self.categories and self.categories[value] ~= nil then
    value = self.categories[value]
  end
  local label = scale.label(self.column, value)
  if self.most >= 1e4 then -- beside 10,000, write 5,000
    return (label:gsub("^(%d)(%d%d%d)$", "%1,%2"))
  end
  return label
end

---Widens the axis, if need be, so that it shows a value.
---@param value number
function Scale:include(value)
  self.least = math.min(self.least, value)
  self.most = math.max(self.most, value)
end

---@param count integer
---@return number[] values that are round, and at most about that many
function Scale:ticks(count)
  if self.categories then
    return ticks.among_categories(self.categories, count)
  elseif self.is_log and self.most / self.least >= 4 then
    local by_decade = ticks.by_decade(self, count)
    if #by_decade >= 2 then
      return by_decade
    end
  end
  return ticks.evenly(self, self.step or ticks.step(self, count), count)
end

---Widens a linear scale to round ends, and to 0 where the values come near it. A log scale gets a little room
---below, so that its least value doesn't lie on the axis.
---@param count integer of ticks
---@param from_zero boolean?
---@return occlua.Scale self
function Scale:round(count, from_zero)
  if self.is_log then
    local lowered = self:at(-LOG_MARGIN)
    if lowered > 0 then
      self.least = lowered
    end
    return self
  end

  if from_zero then
    self:include(0.0)
  elseif self.least < self.most / 2 then
    self.least = math.min(self.least, 0.0)
  end
  self.step = ticks.step(self, count)
  self.least = ticks.steps_below(self.least, self.step) * self.step
  self.most = ticks.steps_above(self.most, self.step) * self.step
  return self
end

return scale
