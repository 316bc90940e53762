-- A column's cells as people read them: its numbers rounded alike, and all measured for alignment.
local text = require "occlua.base.text"

local layout = {}

---@alias occlua.RowSpan [integer, integer] the first and the last of a run of rows
---@alias occlua.CellStyle fun(cell: string): string words a cell that is text

---@class occlua.ShownColumn
---@field read occlua.CellReader
---@field words table<any, string> by cell, nil included
---@field is_numeric boolean it has a number
---@field width integer

local MOST_REMEMBERED = 1 << 16
local MOST_DECIMALS = 9
local MOST_DIGITS = 7 -- of the column's largest number, unless it has more before its point
local HUGE = 1e15 -- from here on, a number is shown as it is and not as its column's are

---Most columns have few values, and some have very long ones, so each is worked on once.
---@param compute fun(cell: any): any
---@return table<any, any> results by cell, nil included
local function remembering(compute)
  local count, of_empty = 0, nil
  local function compute_new(results, cell)
    if cell == nil then
      of_empty = of_empty or compute(nil)
      return of_empty
    end
    local result = compute(cell)
    count = count + 1
    if count <= MOST_REMEMBERED and cell == cell then
      results[cell] = result
    end
    return result
  end
  return setmetatable({}, { __index = compute_new })
end

---@param number number
---@return integer decimals that show it to four significant digits, with no zeros at the end
local function decimals_for(number)
  local size = math.abs(number)
  if size <= 0 or size >= 1000 then
    return 0
  end
  local most = math.min(3 - math.floor(math.log(size, 10)), MOST_DECIMALS)
  local decimals = ("%." .. most .. "f"):format(size):match "%.(%d-)0*$"
  return #decimals
end

---@param cell any text, or a number that is too large or too small for its column's decimals
---@param styled table<any, string>
---@return string
local function words_alone(cell, styled)
  if math.type(cell) ~= "float" then
    return styled[cell]
  elseif math.abs(cell) < 1 then
    return ("%.1e"):format(cell)
  end
  return ("%.4g"):format(cell)
end

---@class occlua.ColumnSurvey
---@field is_numeric boolean
---@field least number of 0 and the numbers below HUGE
---@field most number
---@field decimals integer the most that one of those numbers needs
---@field width integer of the other cells

---@param read occlua.CellReader
---@param spans occlua.RowSpan[]
---@param styled table<any, string>
---@return occlua.ColumnSurvey
local function survey_of(read, spans, styled)
  local survey = { is_numeric = false, least = 0, most = 0, decimals = 0, width = 0 }
  local surveyed = remembering(function(cell)
    local is_number = math.type(cell) ~= nil
    if is_number then
      survey.is_numeric = true
    end
    if is_number and math.abs(cell) < HUGE then
      survey.least = math.min(survey.least, cell)
      survey.most = math.max(survey.most, cell)
      survey.decimals = math.max(survey.decimals, decimals_for(cell))
    else
      survey.width = math.max(survey.width, text.width(words_alone(cell, styled)))
    end
    return true
  end)
  for _, span in ipairs(spans) do
    for index = span[1], span[2] do
      local _ = surveyed[read(index)] -- looking up a new value surveys it
    end
  end
  return survey
end

---@param survey occlua.ColumnSurvey
---@return integer decimals for all the column's numbers
local function shared_decimals(survey)
  local largest = math.max(survey.most, -survey.least)
  if largest <= 0 then
    return 0
  end
  local whole_digits = math.floor(math.log(largest, 10)) + 1
  return math.min(survey.decimals, math.max(0, MOST_DIGITS - whole_digits))
end

---@param t occlua.Table
---@param name string
---@param style occlua.CellStyle
---@param spans occlua.RowSpan[] the rows that will be shown
---@param is_padded boolean? each cell's words fill the column's width
---@return occlua.ShownColumn
function layout.column(t, name, style, spans, is_padded)
  local read = t:reader(name)
  local styled = remembering(function(cell)
    if cell == nil then
      return ""
    end
    return style(tostring(cell))
  end)
  local survey = survey_of(read, spans, styled)
  local decimals = shared_decimals(survey)
  local format = "%." .. decimals .. "f"
  local smallest = 10.0 ^ -decimals
  local width = math.max(text.width(name), survey.width, #format:format(survey.least), #format:format(survey.most))

  local function words_of(cell)
    if math.type(cell) then
      local size = math.abs(cell)
      if size == 0 or (size >= smallest and size < HUGE) then
        return format:format(cell)
      end
    end
    return words_alone(cell, styled)
  end
  local function padded_words_of(cell) return text.pad(words_of(cell), width, survey.is_numeric) end

  local words = remembering(is_padded and padded_words_of or words_of)
  return { read = read, words = words, is_numeric = survey.is_numeric, width = width }
end

---Every column with all its rows, as a file has them.
---@param t occlua.Table
---@param style occlua.CellStyle
---@return occlua.ShownColumn[]
function layout.all_columns(t, style)
  local columns = {}
  for i, name in ipairs(t.columns) do
    columns[i] = layout.column(t, name, style, { { 1, #t } })
  end
  return columns
end

return layout
