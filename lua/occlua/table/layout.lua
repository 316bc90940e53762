-- A Table's cells as people read them: rounded alike within a column, and aligned for a terminal.
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

local layout = {}

local WIDEST_CELL, ROWS_AT_ONCE = 72, 512

---Decimals that show a number to four significant digits, and no zeros after them.
---@param number number
---@return integer
local function decimals_for(number)
  local size = math.abs(number)
  if not (size > 0 and size < 1000) then
    return 0
  end
  local most = math.min(3 - math.floor(math.log(size, 10)), 9)
  return #("%." .. most .. "f"):format(size):match "%.(%d-)0*$"
end

---@class occlua.ShownColumn
---@field read fun(index: integer): any
---@field words table<any, string> by cell
---@field numeric boolean
---@field width integer

local MOST_REMEMBERED = 1 << 16

---Most columns have few values, and some have very long ones, so each is worded once.
---@param word fun(cell: any): any
---@return table<any, any> words by cell, nil included
local function remembering(word)
  local count, empty = 0, nil
  return setmetatable({}, { __index = function(known, cell)
    if cell == nil then
      empty = empty or word(nil)
      return empty
    end
    local result = word(cell)
    count = count + 1
    if count <= MOST_REMEMBERED and cell == cell then
      known[cell] = result
    end
    return result
  end })
end

---@param t occlua.Table
---@param name string
---@param spans [integer, integer][] the first and last of each run of rows
---@param style fun(cell: string): string
---@param padded boolean?
---@return occlua.ShownColumn
function layout.column(t, name, spans, style, padded)
  local read, numeric, decimals, width = t:reader(name), false, 0, text.width(name)
  local styled = remembering(function(cell) return cell == nil and "" or style(tostring(cell)) end)
  local least, most = 0, 0
  local measure = remembering(function(cell)
    numeric = numeric or math.type(cell) ~= nil
    if math.type(cell) and math.abs(cell) < 1e15 then
      least, most, decimals = math.min(least, cell), math.max(most, cell), math.max(decimals, decimals_for(cell))
    else
      width = math.max(width, text.width(math.type(cell) == "float" and ("%.4g"):format(cell) or styled[cell]))
    end
    return true
  end)
  for _, span in ipairs(spans) do
    for index = span[1], span[2] do
      local _ = measure[read(index)]
    end
  end
  local largest = math.max(most, -least)
  decimals = math.min(decimals, largest > 0 and math.max(0, 6 - math.floor(math.log(largest, 10))) or 0)
  local format, smallest = "%." .. decimals .. "f", 10.0 ^ -decimals
  width = math.max(width, #format:format(least), numeric and #format:format(most) or 0)
  local worded = remembering(function(cell)
    local size = math.type(cell) and math.abs(cell)
    local words = size and (size == 0 or size < 1e15 and size >= smallest) and format:format(cell)
      or math.type(cell) == "float" and (size and size < 1 and "%.1e" or "%.4g"):format(cell) or styled[cell]
    return padded and text.pad(words, width, numeric) or words
  end)
  return { read = read, words = worded, numeric = numeric, width = width }
end

---@param t occlua.Table
---@param emit fun(piece: string)
---@param spans [integer, integer][]? the rows to show
function layout.aligned(t, emit, spans)
  local columns, cells = {}, {}
  spans = spans or { { 1, #t } }
  for i, name in ipairs(t.look.columns or t.columns) do
    local own = (t.look.cells or {})[name]
    columns[i] = layout.column(t, name, spans, function(cell)
      return text.clip(own and own(cell) or cell, own and math.maxinteger or WIDEST_CELL)
    end, true)
    cells[i] = { text.pad(text.clip(name, WIDEST_CELL), columns[i].width, columns[i].numeric) }
  end
  emit(terminal.lines(cells, 1))
  for place, span in ipairs(spans) do
    if place > 1 then
      emit(("... %s more rows ...\n"):format(text.grouped(span[1] - spans[place - 1][2] - 1)))
    end
    for before = span[1] - 1, span[2] - 1, ROWS_AT_ONCE do
      local count = math.min(ROWS_AT_ONCE, span[2] - before)
      for i, column in ipairs(columns) do
        local list, read, words = cells[i], column.read, column.words
        for row = 1, count do
          list[row] = words[read(before + row)]
        end
      end
      emit(terminal.lines(cells, count))
    end
  end
end

return layout
