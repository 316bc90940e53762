-- occ.load: a Table from CSV, JSON, a store or another tuner's file, told apart by content.
local Table = require "occlua.table"
local csv = require "occlua.native.csv"
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local numbers = require "occlua.table.numbers"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local sheet = require "occlua.table.sheet"
local stored = require "occlua.table.stored"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local load = {}

-- "9.0" in these is a name, not the number 9.
local TEXT_COLUMNS = lists.positions { "device", "cc", "name", "symbol", "kernel", "message", "reason" }

---@param opened occlua.Sheet
---@param is_text boolean[] for each column
---@return table<integer, number[]> numbers of the columns that have grouped digits
local function grouped_columns(opened, is_text)
  if not numbers.may_be_grouped(opened) then
    return {}
  end
  local raw = csv.columns(opened.text, opened.delimiter, opened.row, tables.map(is_text, function() return true end))
  for i = 1, #is_text do
    raw[i] = not is_text[i] and raw[i] or nil
  end
  return numbers.read(opened, raw)
end

---@param opened occlua.Sheet
---@return occlua.Table
function load.sheet(opened)
  local is_text, vectors = {}, {}
  for i, name in ipairs(opened.names) do
    is_text[i] = TEXT_COLUMNS[name:lower()] ~= nil
  end
  local columns, count, row = csv.columns(opened.text, opened.delimiter, opened.row, is_text)
  if not columns then
    sheet.refuse(opened, count, row)
  end
  local grouped = grouped_columns(opened, is_text)
  for i, name in ipairs(opened.names) do
    vectors[name] = grouped[i] or columns[i]
    if name:lower() == "device" or name:lower() == "cc" then -- as a spreadsheet may have rewritten them
      for index, cell in pairs(columns[i]) do
        columns[i][index] = cell:gsub("^(%d%d?),(%d)$", "%1.%2"):gsub("^%d%d?$", "%0.0")
      end
    end
  end
  return Table.new(stored.of_columns(vectors, count), opened.names)
end

---@param path string
---@param text string
---@return occlua.Table
function load.csv(path, text) return load.sheet(sheet.open(path, text)) end

---@param path string
---@param text string
---@return occlua.Table
function load.json(path, text)
  local rows, keys = json.decode(text, path)
  if #keys > sheet.MOST_COLUMNS then
    problem.raise("%s: more than %d columns", path, sheet.MOST_COLUMNS)
  elseif text:find "^%s*{" then
    rows = { rows }
  elseif not lists.is_list(rows) then
    problem.raise("%s: expected a list of objects, but it holds a null", path)
  end
  local source = problem.within(path, stored.of_rows, rows)
  local order = lists.positions(keys)
  local flattened = lists.filter(maps.keys(source.lists), function(name) return not order[name] end)
  local named = lists.filter(keys, function(key) return source.lists[key] or #flattened == 0 end)
  return Table.new(source, lists.concat(named, flattened))
end

---A Table from CSV, JSON, a store, a T4 file or a Kernel Tuner cache.
---@param path string
---@param given { all: boolean? }? `all` includes a store's rows from before its plan was edited
---@return occlua.Table
---@return occlua.Tuning? about a tuner's results
function load.file(path, given)
  local checked = options.read("occ.load", { all = values.boolean }, given)
  if require("occlua.store").is_store(options.value("occ.load", values.word, path)) then
    local t, about = require("occlua.store.read").table(path, checked.all)
    return t, about
  end
  local text, extension = files.decode(files.read_unpacked(path), path), paths.extension_of(path)
  local tuned, about = require("occlua.formats.tuners").read(path, text)
  if tuned then
    return tuned, about
  end
  if extension == "md" or extension == "html" then
    problem.raise("occ.load: %s is for people to read; save the table as .csv or .json to load it again", path)
  elseif extension == "json" or text:find '^%s*{%s*"' or text:find "^%s*%[%s*[{%]]" then
    return (load.json(path, text))
  end
  return (load.sheet(sheet.open(path, text)))
end

return load
