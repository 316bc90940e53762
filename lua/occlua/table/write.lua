-- A Table as text: aligned for a terminal, or as CSV, JSON, Markdown or HTML.
local csv = require "occlua.native.csv"
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local layout = require "occlua.table.layout"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local write = {}

---@alias occlua.Writer fun(t: occlua.Table, emit: fun(piece: string))

local PREVIEW_ROWS, PREVIEW_ENDS = 200, 20

---@param cell string
---@return string
local function markdown_text(cell)
  return (cell:gsub("%c+", " "):gsub("[\\`*<>|[%]&~$]", "\\%0"):gsub("_+%f[^%w_]", function(run)
    return (run:gsub("_", "\\_"))
  end):gsub("%f[%w_]_+", function(run) return (run:gsub("_", "\\_")) end))
end

---@param t occlua.Table
---@param style fun(cell: string): string
---@return occlua.ShownColumn[]
local function whole_columns(t, style)
  return tables.map(t.columns, function(name) return layout.column(t, name, { { 1, #t } }, style) end)
end

---@type table<string, occlua.Writer>
local WRITERS = { table = layout.aligned }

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
  local columns = whole_columns(t, markdown_text)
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
  local columns = whole_columns(t, text.html)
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
  WRITERS[options.value("format", values.one_of(maps.keys(WRITERS)), format)](t, emit)
end

---@param t occlua.Table
---@param path string
function write.save(t, path)
  local format = paths.extension_of(path)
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
  layout.aligned(t, function(piece) pieces[#pieces + 1] = piece end,
    #t > PREVIEW_ROWS and { { 1, PREVIEW_ENDS }, { #t - PREVIEW_ENDS + 1, #t } } or nil)
  return table.concat(pieces):sub(1, -2) .. (#t == 0 and "\n(no rows)" or "")
end

return write
