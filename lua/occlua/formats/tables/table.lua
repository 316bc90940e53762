-- A Table aligned for a terminal. It alone follows the Table's `look`, so it may leave out columns and shorten cells.
local layout = require "occlua.formats.layout"
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

---@class occlua.TerminalFormat: occlua.TableFormat
local format = {}

local WIDEST_CELL = 72
local ROWS_AT_ONCE = 512
local LONGEST_PREVIEW, ROWS_AT_EACH_END = 200, 20

---@param look occlua.Look
---@param name string
---@return occlua.CellStyle
local function style_of(look, name)
  local own_words = look.cells and look.cells[name]
  if own_words then -- which are never shortened
    return function(cell) return text.clip(own_words(cell) or cell, math.maxinteger) end
  end
  return function(cell) return text.clip(cell, WIDEST_CELL) end
end

---@param columns occlua.ShownColumn[]
---@param span occlua.RowSpan
---@param emit occlua.Emit
local function write_span(columns, span, emit)
  local cells = {}
  for i = 1, #columns do
    cells[i] = {}
  end
  for before = span[1] - 1, span[2] - 1, ROWS_AT_ONCE do
    local count = math.min(ROWS_AT_ONCE, span[2] - before)
    for i, column in ipairs(columns) do
      local shown, read, words = cells[i], column.read, column.words
      for row = 1, count do
        shown[row] = words[read(before + row)]
      end
    end
    emit(terminal.lines(cells, count))
  end
end

---@param t occlua.Table
---@param spans occlua.RowSpan[] the rows to show
---@param emit occlua.Emit
local function write_spans(t, spans, emit)
  local columns, headings = {}, {}
  for i, name in ipairs(t.look.columns or t.columns) do
    local column = layout.column(t, name, style_of(t.look, name), spans, true)
    columns[i] = column
    headings[i] = { text.pad(text.clip(name, WIDEST_CELL), column.width, column.is_numeric) }
  end
  emit(terminal.lines(headings, 1))
  for i, span in ipairs(spans) do
    if i > 1 then
      local left_out = span[1] - spans[i - 1][2] - 1
      emit(("... %s more rows ...\n"):format(text.grouped(left_out)))
    end
    write_span(columns, span, emit)
  end
end

---@param t occlua.Table
---@param emit occlua.Emit
function format.write(t, emit) write_spans(t, { { 1, #t } }, emit) end

---@param t occlua.Table
---@return string preview a short Table whole, or the two ends of a long one, with no line end after it
function format.preview(t)
  local spans = { { 1, #t } }
  if #t > LONGEST_PREVIEW then
    spans = { { 1, ROWS_AT_EACH_END }, { #t - ROWS_AT_EACH_END + 1, #t } }
  end
  local pieces = {}
  write_spans(t, spans, function(piece) table.insert(pieces, piece) end)
  if #t == 0 then
    table.insert(pieces, "(no rows)\n")
  end
  return table.concat(pieces):sub(1, -2)
end

return format
