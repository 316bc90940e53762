-- A Table as CSV. It is written in one dialect, with commas and every digit, and read as spreadsheets save it.
local Table = require "occlua.table"
local conditions = require "occlua.table.conditions"
local lists = require "occlua.base.lists"
local native = require "occlua.native.csv"
local numbers = require "occlua.formats.numbers"
local sheet = require "occlua.formats.sheet"
local stored = require "occlua.table.stored"

---@class occlua.CsvFormat: occlua.TableFormat
local format = { extension = "csv", is_fallback = true }

-- "9.0" in these is a name, not the number 9.
local TEXT_COLUMNS = { "device", "cc", "name", "symbol", "kernel", "message", "reason" }

---@param opened occlua.Sheet
---@param is_text boolean[] for each column
---@return table<integer, number[]> numbers of the columns that have grouped digits
local function grouped_columns(opened, is_text)
  if not numbers.may_be_grouped(opened) then
    return {}
  end
  local all_as_text = lists.map(is_text, function() return true end)
  local texts = native.columns(opened.text, opened.delimiter, opened.row, all_as_text)
  for i = 1, #is_text do
    if is_text[i] then
      texts[i] = nil
    end
  end
  return numbers.read(opened, texts)
end

---Undoes what a spreadsheet does to compute capabilities: "8,6" is "8.6" again, and "9" is "9.0".
---@param cells table<integer, string>
local function restore_capabilities(cells)
  for index, cell in pairs(cells) do
    local with_point = cell:gsub("^(%d%d?),(%d)$", "%1.%2")
    cells[index] = with_point:gsub("^%d%d?$", "%0.0")
  end
end

---The rows below a sheet's header, each cell typed by its text.
---@param opened occlua.Sheet
---@return occlua.Table
function format.read_sheet(opened)
  local is_text = lists.map(opened.names, function(name) return lists.contains(TEXT_COLUMNS, name:lower()) end)
  local columns, count_or_wrong, row = native.columns(opened.text, opened.delimiter, opened.row, is_text)
  if not columns then
    sheet.refuse(opened, count_or_wrong, row)
  end
  local grouped = grouped_columns(opened, is_text)
  local cells = {}
  for i, name in ipairs(opened.names) do
    cells[name] = grouped[i] or columns[i]
    if conditions.HOLDS_CAPABILITIES[name:lower()] then
      restore_capabilities(cells[name])
    end
  end
  return Table.new(stored.of_columns(cells, count_or_wrong), opened.names)
end

---@param path string for messages
---@param text string
---@return occlua.Table
function format.read(path, text) return format.read_sheet(sheet.open(path, text)) end

---@param names string[]
---@return string line
function format.header(names)
  local places = {}
  for i = 1, #names do
    places[i] = i
  end
  return native.line(names, places)
end

---@param t occlua.Table
---@param emit occlua.Emit
function format.write(t, emit)
  emit(format.header(t.columns))
  for row in t:rows() do
    emit(native.line(row, t.columns))
  end
end

return format
