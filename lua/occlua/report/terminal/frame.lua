-- A grid of characters between two labelled axes. Its rows count from the bottom, and its columns from the left.
local text = require "occlua.base.text"

local frames = {}

local LEAST_COLUMNS = 8
local AXIS_WIDTH = 2 -- a blank and the rule, between a row's label and its cells

frames.LONGEST_LABEL = 16

---@class occlua.Frame
---@field rows integer
---@field columns integer at first all that the screen has room for; a picture may lower it
---@field package margin integer the width of the rows' labels
---@field package labels table<integer, string> by row
---@field package cells table<integer, string>[] by row, and then by column
local Frame = {}
Frame.__index = Frame

---@param share number
---@param count integer
---@return integer place the nearest of 1 to `count`, which stand for the shares 0 to 1
function frames.nearest(share, count) return math.max(1, math.min(count, math.floor(share * (count - 1) + 1.5))) end

---@param screen occlua.Screen
---@param rows integer
---@param labels table<integer, string> by row
---@return occlua.Frame
function frames.new(screen, rows, labels)
  local margin = 0
  for _, label in pairs(labels) do
    margin = math.max(margin, text.width(label))
  end
  local cells = {}
  for row = 1, rows do
    cells[row] = {}
  end
  local columns = math.max(LEAST_COLUMNS, screen.width - margin - AXIS_WIDTH)
  return setmetatable({ rows = rows, columns = columns, margin = margin, labels = labels, cells = cells }, Frame)
end

---@param column integer
---@param row integer
---@param character string
function Frame:put(column, row, character) self.cells[row][column] = character end

---@param axis occlua.Scale
---@param columns integer
---@return number[] ticks as many as have room for their labels
local function fitting_ticks(axis, columns)
  local widest = 1
  for _, tick in ipairs(axis:ticks(4)) do
    widest = math.max(widest, math.min(frames.LONGEST_LABEL, text.width(axis:label(tick))))
  end
  local gap = axis.categories and 2 or 5
  return axis:ticks(math.max(2, columns // (widest + gap)))
end

---A tick whose label would touch the one before it is left out.
---@param axis occlua.Scale
---@param columns integer
---@param column_of fun(x: number): integer
---@return string rule with its ticks
---@return string labels
local function x_axis(axis, columns, column_of)
  local rule = {}
  for column = 1, columns do
    rule[column] = "─"
  end
  local labels = ""
  for _, tick in ipairs(fitting_ticks(axis, columns)) do
    local label = text.clip(axis:label(tick), frames.LONGEST_LABEL)
    local centred = column_of(tick) - (text.width(label) + 1) // 2
    local start = math.max(0, math.min(centred, columns - text.width(label)))
    if labels == "" or start > text.width(labels) then
      labels = text.pad(labels, start) .. label
      rule[column_of(tick)] = "┬"
    end
  end
  return table.concat(rule), labels
end

---@param frame occlua.Frame
---@param row integer
---@return string
local function line_of(frame, row)
  local label, cells = frame.labels[row], frame.cells[row]
  local pieces = { text.pad(label or "", frame.margin, true), label and " ┤" or " │" }
  for column = 1, frame.columns do
    pieces[column + 2] = cells[column] or " "
  end
  return (table.concat(pieces):gsub(" +$", ""))
end

---@param axis occlua.Scale along the bottom
---@param column_of fun(x: number): integer
---@return string[] lines from the top down
function Frame:lines(axis, column_of)
  local lines = {}
  for row = self.rows, 1, -1 do
    table.insert(lines, line_of(self, row))
  end
  local rule, labels = x_axis(axis, self.columns, column_of)
  table.insert(lines, (" "):rep(self.margin) .. " └" .. rule)
  table.insert(lines, (" "):rep(self.margin + AXIS_WIDTH) .. labels)
  return lines
end

return frames
