-- A Table as text: aligned for a terminal, or as CSV, JSON, Markdown or HTML.
local csv = require "occlua.native.csv"
local files = require "occlua.files"
local json = require "occlua.json"
local options = require "occlua.options"
local problem = require "occlua.problem"
local tables = require "occlua.tables"
local terminal = require "occlua.native.terminal"
local text = require "occlua.report.text"
local values = require "occlua.values"

local write = {}

---@alias occlua.Writer fun(t: occlua.Table, emit: fun(piece: string))

local PREVIEW_ROWS, PREVIEW_ENDS, WIDEST_CELL, ROWS_AT_ONCE = 200, 20, 72, 512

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
local function lay_out(t, name, spans, style, padded)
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
local function aligned(t, emit, spans)
  local columns, cells = {}, {}
  spans = spans or { { 1, #t } }
  for i, name in ipairs(t.look.columns or t.columns) do
    local own = (t.look.cells or {})[name]
    columns[i] = lay_out(t, name, spans, function(cell)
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

---@param cell string
---@return string
local function markdown_text(cell)
  return (cell:gsub("%c+", " "):gsub("[\\`*<>|[%]&~$]", "\\%0"):gsub("_+%f[^%w_]", function(run)
    return (run:gsub("_", "\\_"))
  end):gsub("%f[%w_]_+", function(run) return (run:gsub("_", "\\_")) end))
end

---@type table<string, occlua.Writer>
local WRITERS = { table = aligned }

function WRITERS.csv(t, emit)
  local positions = {}
  for i = 1, #t.columns do
    positions[i] = i
  end
  emit(csv.line(t.columns, positions))
  for row in t:rows() do
    emit(csv.line(row, t.columns))
  end
end

function WRITERS.json(t, emit)
  local before, encode = "[\n  ", json.row_writer(t.columns)
  for row in t:rows() do
    emit(before)
    emit(encode(row))
    before = ",\n  "
  end
  emit(#t == 0 and "[]\n" or "\n]\n")
end

function WRITERS.md(t, emit)
  local columns = tables.map(t.columns, function(name) return lay_out(t, name, { { 1, #t } }, markdown_text) end)
  local function line(cells)
    emit("| " .. table.concat(cells, " | ") .. " |\n")
  end
  line(tables.map(t.columns, markdown_text))
  line(tables.map(columns, function(column) return column.numeric and "---:" or "---" end))
  for index = 1, #t do
    line(tables.map(columns, function(column) return column.words[column.read(index)] end))
  end
end

function WRITERS.html(t, emit)
  local columns = tables.map(t.columns, function(name) return lay_out(t, name, { { 1, #t } }, text.html) end)
  local function line(tag, cell_of)
    emit "<tr>"
    for i, column in ipairs(columns) do
      emit(("<%s%s>%s</%s>"):format(tag, column.numeric and ' class="number"' or "", cell_of(column, i), tag))
    end
    emit "</tr>\n"
  end
  local before, after = files.read "occlua:lua/occlua/table/page.html":match "^(.*)<!%-%- rows %-%->\n(.*)$"
  emit(before .. "<thead>\n")
  line("th", function(_, i) return text.html(t.columns[i]) end)
  emit "</thead>\n<tbody>\n"
  for index = 1, #t do
    line("td", function(column) return column.words[column.read(index)] end)
  end
  emit("</tbody>\n" .. after)
end

---@param t occlua.Table
---@param format string
---@param emit fun(piece: string)
function write.to(t, format, emit)
  WRITERS[options.value("format", values.one_of(tables.keys(WRITERS)), format)](t, emit)
end

---@param t occlua.Table
---@param path string
function write.save(t, path)
  local format = files.extension_of(path)
  if format == "table" or not WRITERS[format] then
    problem.raise("t:save: can't tell the format of %s; end it in .csv, .json, .md or .html", path)
  end
  files.write(path, function(emit) WRITERS[format](t, emit) end)
end

---What `print` shows: a short Table whole, and the two ends of a long one.
---@param t occlua.Table
---@return string
function write.preview(t)
  local pieces = {}
  aligned(t, function(piece) pieces[#pieces + 1] = piece end,
    #t > PREVIEW_ROWS and { { 1, PREVIEW_ENDS }, { #t - PREVIEW_ENDS + 1, #t } } or nil)
  return table.concat(pieces):sub(1, -2) .. (#t == 0 and "\n(no rows)" or "")
end

return write
