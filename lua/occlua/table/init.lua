-- The Table that sweeps, inspection and tuning return, with its public methods. None of them changes a Table; those
-- that filter, sort or select give a new view of the same source.
--
-- Methods call each other as `Table.name(self)`, so that a call with a dot still reaches the check of `self`.
local column = require "occlua.table.column"
local conditions = require "occlua.table.conditions"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local stored = require "occlua.table.stored"
local values = require "occlua.base.values"
local view = require "occlua.table.view"
local vocabulary = require "occlua.vocabulary"

---@class occlua.Table: occlua.TableView
---@field [integer] occlua.TableRow
local Table = {}
local metatable = { __name = "Table" }

---The most rows for what has to hold or visit each.
Table.ROW_LIMIT = 20000000

---The most columns that are read from a file, as in a spreadsheet and in src/table/csv.h.
Table.COLUMN_LIMIT = 16384

---@param source occlua.Source
---@param columns string[]
---@param look occlua.Look?
---@return occlua.Table
function Table.new(source, columns, look)
  return setmetatable({ source = source, columns = columns, look = look or {} }, metatable)
end

---A Table of your own rows.
---@param rows table<string, any>[]
---@param columns string[]? by default every key: those of the vocabulary first, then by name
---@param look occlua.Look?
---@return occlua.Table
function Table.of_rows(rows, columns, look)
  if not Table.is_table(rows) and not lists.is_list(rows) then
    problem.raise("occ.table: expected a list of rows, got %s", values.show(rows))
  end
  local source = problem.within("occ.table", stored.of_rows, rows)
  if columns then
    columns = options.value("occ.table: columns", values.list_of(values.string), columns)
    source.cells = maps.pick(source.cells, columns)
  else
    local launch_keys = lists.filter(vocabulary.names, function(name) return source.cells[name] end)
    columns = lists.concat(launch_keys, maps.keys(maps.without(source.cells, launch_keys)))
  end
  return Table.new(source, columns, look)
end

---@param value any
---@return boolean
function Table.is_table(value) return getmetatable(value) == metatable end

---@param self occlua.Table
---@param method string
---@param name any
local function check_column(self, method, name)
  options.self(self, metatable, method)
  if not lists.contains(self.columns, name) then
    local shown = type(name) == "string" and "'" .. name .. "'" or values.show(name)
    local suggest = require "occlua.base.suggest" -- here, for the sake of start-up time
    problem.raise("%s: no column %s%s", method, shown, suggest.hint(name, self.columns))
  end
end

---Refuses at once what would take hours or all the memory.
---@param method string
function Table:check_size(method)
  options.self(self, metatable, method)
  if #self > Table.ROW_LIMIT then
    problem.raise(
      "%s: this visits every row, and %d rows are past the limit of %d; narrow an axis first with "
        .. "where{ key = value }, or use counts, min or max",
      method,
      #self,
      Table.ROW_LIMIT
    )
  end
end

---A function from a row's number to its cell in one column.
---@param name string
---@param method string? for messages
---@return occlua.CellReader
function Table:reader(name, method)
  check_column(self, method or "t:reader", name)
  return view.reader(self, name)
end

---@return fun(): occlua.TableRow?
function Table:rows()
  options.self(self, metatable, "t:rows")
  local index, count = 0, #self
  return function()
    if index == count then
      return nil
    end
    index = index + 1
    return view.row(self, index)
  end
end

---@param name string
---@return any[] cells with nil where one is empty
function Table:column(name)
  local read = Table.reader(self, name, "t:column")
  Table.check_size(self, "t:column")
  local cells = {}
  for index = 1, #self do
    cells[index] = read(index)
  end
  return cells
end

---@param self occlua.Table
---@param keeps fun(index: integer): any
---@return occlua.Table
local function filter(self, keeps)
  Table.check_size(self, "t:where")
  local rows = {}
  for index = 1, #self do
    if keeps(index) then
      rows[#rows + 1] = index
    end
  end
  return view.with_rows(self, rows)
end

---@param test table<string, any>|fun(row: occlua.TableRow): any
---@return occlua.Table
function Table:where(test)
  options.self(self, metatable, "t:where")
  if type(test) == "function" then
    return filter(self, function(index) return test(view.row(self, index)) end)
  elseif type(test) ~= "table" then
    problem.raise("t:where: expected a function or { column = value }, got %s", values.show(test))
  end
  -- The source meets the conditions that it can first, so that the others visit fewer rows.
  local kept, unmet = view.copy(self), {}
  for name, value in pairs(test) do
    check_column(self, "t:where", name)
    local narrowed = view.narrow(kept, name, value)
    if narrowed then
      kept = narrowed
    else
      unmet[name] = value
    end
  end
  for name, value in pairs(unmet) do
    kept = filter(kept, conditions.equal_to(name, value, view.reader(kept, name)))
  end
  return kept
end

---Equal cells keep their order, and empty ones come last.
---@param name string
---@param direction "asc"|"desc"|nil
---@return occlua.Table
function Table:sort(name, direction)
  local read = Table.reader(self, name, "t:sort")
  options.value("t:sort", values.one_of { "asc", "desc" }, direction or "asc")
  Table.check_size(self, "t:sort")
  return view.with_rows(self, column.sorted_rows(read, #self, direction == "desc"))
end

---@param ... string|string[] names, or one list of them
---@return occlua.Table
function Table:select(...)
  local names = { ... }
  if type(names[1]) == "table" then
    names = lists.concat(names[1] --[[@as table]])
  end
  check_column(self, "t:select", names[1]) -- there has to be one
  for _, name in ipairs(names) do
    check_column(self, "t:select", name)
  end
  local first_place = lists.positions(names)
  for place, name in ipairs(names) do
    if first_place[name] ~= place then
      problem.raise("t:select: '%s' is named twice", name)
    end
  end
  return view.with_columns(self, names)
end

---@param count integer
---@return occlua.Table first rows, at most that many
function Table:head(count)
  options.self(self, metatable, "t:head")
  count = options.value("t:head", values.integer(0, Table.ROW_LIMIT), count)
  local rows = {}
  for index = 1, math.min(#self, count) do
    rows[index] = index
  end
  return view.with_rows(self, rows)
end

---@param self occlua.Table
---@param method string
---@param name string
---@return table<any, integer> counts
---@return table<any, integer> firsts the first row with each value
local function tally(self, method, name)
  local read = Table.reader(self, name, method)
  local counts, firsts = view.tally(self, name)
  if counts and firsts then
    return counts, firsts
  end
  Table.check_size(self, method)
  return column.tally(read, #self)
end

---@param name string
---@return table<any, integer> counts the number of rows with each value; empty cells don't count
function Table:counts(name)
  local counts = tally(self, "t:counts", name)
  return counts
end

---@param name string
---@return any[] values the column's distinct values, sorted
function Table:distinct(name)
  local counts = tally(self, "t:distinct", name)
  return column.sorted_values(counts)
end

---The range of a column's finite numbers.
---@param name string
---@param above number? leave out the numbers up to this
---@return number? least nil if it holds no such number
---@return number? most
function Table:extent(name, above)
  local read = Table.reader(self, name, "t:extent")
  local floor = -math.huge
  if above then
    floor = options.value("t:extent", values.number, above)
  end
  local counts = view.tally(self, name)
  if counts then
    local distinct = maps.keys(counts)
    return column.extent(function(index) return distinct[index] end, #distinct, floor)
  end
  Table.check_size(self, "t:extent")
  return column.extent(read, #self, floor)
end

---@param self occlua.Table
---@param which "min"|"max"
---@param name string
---@return occlua.TableRow?
local function extreme_row(self, which, name)
  local _, firsts = tally(self, "t:" .. which, name)
  local sorted = column.sorted_values(firsts)
  if #sorted == 0 then
    return nil
  elseif math.type(sorted[1]) then -- among numbers, text such as "n/a" is no larger one
    sorted = lists.filter(sorted, math.type)
  end
  local place = which == "min" and 1 or #sorted
  return view.row(self, firsts[sorted[place]])
end

---@param name string
---@return occlua.TableRow? row the first with the least value; nil if every cell is empty
function Table:min(name) return extreme_row(self, "min", name) end

---@param name string
---@return occlua.TableRow? row the first with the greatest value
function Table:max(name) return extreme_row(self, "max", name) end

---@param settings occlua.PivotOptions
---@return occlua.Table
function Table:pivot(settings)
  options.self(self, metatable, "t:pivot")
  local pivot = require "occlua.table.pivot" -- here, for the sake of start-up time
  return Table.new(pivot.of(self, settings))
end

-- Formats and plots are built on Tables, so these methods require them only when they are called.

---@param path string its extension chooses the format
function Table:save(path)
  Table.check_size(self, "t:save")
  require("occlua.formats").save(self, options.value("t:save", values.word, path))
end

---@param format string? such as "csv" or "json"; aligned for a terminal by default
---@return string
function Table:format(format)
  Table.check_size(self, "t:format")
  return require("occlua.formats").text_of(self, format)
end

---@param settings occlua.PlotOptions
function Table:plot(settings)
  Table.check_size(self, "t:plot")
  require("occlua.report.plot").draw(self, settings)
end

function metatable:__tostring() return require("occlua.formats").preview(self) end

---A whole number gives a row, and any other key a method.
function metatable:__index(key)
  local index = math.type(key) and math.tointeger(key)
  if not index then
    return Table[key]
  elseif index >= 1 and index <= #self then
    return view.row(self, index)
  end
  return nil
end

metatable.__len = view.count

function metatable:__pairs() return ipairs(self) end

return Table
