-- A Table as text: aligned for a terminal, or as CSV, JSON, Markdown or HTML.
local csv = require "occlua.native.csv"
local files = require "occlua.files"
local json = require "occlua.json"
local options = require "occlua.options"
local problem = require "occlua.problem"
local tables = require "occlua.tables"
local text = require "occlua.report.text"
local values = require "occlua.values"

local write = {}

---@alias occlua.Writer fun(t: occlua.Table, emit: fun(piece: string))

local PREVIEW_ROWS, PREVIEW_ENDS, WIDEST_CELL = 200, 20, 72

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
---@field show fun(index: integer): string
---@field numeric boolean
---@field width integer

---@param t occlua.Table
---@param name string
---@param indices fun(): fun(): integer?
---@param style fun(cell: string): string
---@return occlua.ShownColumn
local function lay_out(t, name, indices, style)
  local read, numeric, decimals = t:reader(name), false, 0
  for index in indices() do
    local cell = read(index)
    numeric = numeric or math.type(cell) ~= nil
    decimals = math.max(decimals, math.type(cell) == "float" and decimals_for(cell) or 0)
  end
  local format = "%." .. decimals .. "f"
  local function show(index)
    local cell = read(index)
    if math.type(cell) == "float" then
      local size = math.abs(cell)
      return (size >= 1e15 or size > 0 and size < 1e-6) and ("%.4g"):format(cell) or format:format(cell)
    end
    return cell == nil and "" or style(tostring(cell))
  end
  local width = text.width(style(name))
  for index in indices() do
    width = math.max(width, text.width(show(index)))
  end
  return { show = show, numeric = numeric, width = width }
end

---@param count integer
---@param ends integer? show only this many rows at either end
---@return fun(): fun(): integer?
local function row_numbers(count, ends)
  return function()
    local index = 0
    return function()
      index = index == ends and count - ends + 1 or index + 1
      return index <= count and index or nil
    end
  end
end

---@param t occlua.Table
---@param emit fun(piece: string)
---@param ends integer?
local function aligned(t, emit, ends)
  local names, indices, columns = t.look.columns or t.columns, row_numbers(#t, ends), {}
  for i, name in ipairs(names) do
    local own = (t.look.cells or {})[name]
    columns[i] = lay_out(t, name, indices, function(cell) return text.clip(own and own(cell) or cell, WIDEST_CELL) end)
  end
  local function line(cell_of)
    local cells = {}
    for i, column in ipairs(columns) do
      cells[i] = text.pad(cell_of(column, i), column.width, column.numeric)
    end
    emit(table.concat(cells, "  "):match "^.*%S" or "")
    emit "\n"
  end
  line(function(_, i) return text.clip(names[i], WIDEST_CELL) end)
  for index in indices() do
    line(function(column) return column.show(index) end)
    if index == ends then
      emit(("... %s more rows ...\n"):format(text.grouped(#t - 2 * ends)))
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
  local before = "[\n  "
  for row in t:rows() do
    emit(before .. json.encode(row, t.columns))
    before = ",\n  "
  end
  emit(#t == 0 and "[]\n" or "\n]\n")
end

function WRITERS.md(t, emit)
  local indices = row_numbers(#t)
  local columns = tables.map(t.columns, function(name) return lay_out(t, name, indices, markdown_text) end)
  local function line(cells)
    emit("| " .. table.concat(cells, " | ") .. " |\n")
  end
  line(tables.map(t.columns, markdown_text))
  line(tables.map(columns, function(column) return column.numeric and "---:" or "---" end))
  for index in indices() do
    line(tables.map(columns, function(column) return column.show(index) end))
  end
end

function WRITERS.html(t, emit)
  local indices = row_numbers(#t)
  local columns = tables.map(t.columns, function(name) return lay_out(t, name, indices, text.html) end)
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
  for index in indices() do
    line("td", function(column) return column.show(index) end)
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
  aligned(t, function(piece) pieces[#pieces + 1] = piece end, #t > PREVIEW_ROWS and PREVIEW_ENDS or nil)
  return table.concat(pieces):sub(1, -2) .. (#t == 0 and "\n(no rows)" or "")
end

return write
