-- The Table that sweeps, inspection and tuning return: a view of some rows and columns of a source.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

---Rows count from 1. A source that can answer without visiting them has `tally` and `narrow`.
---@class occlua.Source
---@field count integer
---@field row fun(self: occlua.Source, index: integer): table
---@field reader fun(self: occlua.Source, name: string): fun(index: integer): any
---@field tally? fun(self: occlua.Source, name: string): table<any, integer>?, table<any, integer>?
---@field narrow? fun(self: occlua.Source, name: string, value: any): occlua.Source?

---How a Table looks in a terminal. Files always get every column, whole.
---@class occlua.Look
---@field columns string[]? the columns to show
---@field cells table<string, fun(value: any): string>?

---@class occlua.Table
---@field columns string[]
---@field look occlua.Look
---@field package source occlua.Source
---@field package picks integer[]? the source's rows, where it isn't all of them in order
---@field package selected boolean? whether the source has further columns
---@field [integer] table
local Table = {}
local View = { __name = "Table" }
local EMPTY = {}

---The most rows for what has to hold or visit each.
Table.ROW_LIMIT = 20000000

---@param source occlua.Source
---@param columns string[]
---@param look occlua.Look?
---@return occlua.Table
function Table.new(source, columns, look)
  return setmetatable({ source = source, columns = columns, look = look or {} }, View)
end

---@param self occlua.Table
---@param changes table
---@return occlua.Table
local function with(self, changes)
  local view = { source = self.source, columns = lists.concat(self.columns), look = self.look }
  view.picks, view.selected = self.picks, self.selected
  return setmetatable(maps.merge(view, changes), View)
end

---@param self occlua.Table
---@param method string
---@param name any
local function check_column(self, method, name)
  options.self(self, View, method)
  if not lists.positions(self.columns)[name] then
    problem.raise(
      "%s: no column %s%s",
      method,
      type(name) == "string" and "'" .. name .. "'" or values.show(name),
      require("occlua.base.suggest").hint(name, self.columns)
    )
  end
end

---Refuses at once what would take hours or all the memory.
---@param method string
function Table:check_size(method)
  options.self(self, View, method)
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
---@return fun(index: integer): any
function Table:reader(name, method)
  check_column(self, method or "t:reader", name)
  local read, picks = self.source:reader(name), self.picks
  return picks and function(index) return read(picks[index]) end or read
end

---@param self occlua.Table
---@param index integer
---@return table
local function row_at(self, index)
  local row = self.source:row(self.picks and self.picks[index] or index)
  return self.selected and maps.pick(row, self.columns) or row
end

---@return fun(): table?
function Table:rows()
  options.self(self, View, "t:rows")
  local index, count = 0, #self
  return function()
    index = index + 1
    return index <= count and row_at(self, index) or nil
  end
end

---@param name string
---@return any[] cells with nil where one is empty
function Table:column(name)
  local read, cells = Table.reader(self, name, "t:column"), {}
  Table.check_size(self, "t:column")
  for index = 1, #self do
    cells[index] = read(index)
  end
  return cells
end

---@param self occlua.Table
---@param keep fun(index: integer): any
---@return occlua.Table
local function filter(self, keep)
  Table.check_size(self, "t:where")
  local picks, before = {}, self.picks
  for index = 1, #self do
    if keep(index) then
      picks[#picks + 1] = before and before[index] or index
    end
  end
  return with(self, { picks = picks })
end

---@param test table<string, any>|fun(row: table): any
---@return occlua.Table
function Table:where(test)
  options.self(self, View, "t:where")
  if type(test) == "function" then
    return filter(self, function(index) return test(row_at(self, index)) end)
  elseif type(test) ~= "table" then
    problem.raise("t:where: expected a function or { column = value }, got %s", values.show(test))
  end
  local view, rest = with(self, {}), {}
  for name, value in pairs(test) do
    check_column(self, "t:where", name)
    local narrowed = not view.picks and view.source.narrow and view.source:narrow(name, value)
    view.source, rest[name] = narrowed or view.source, not narrowed or nil
  end
  for name in pairs(rest) do
    local read, value = view:reader(name), test[name]
    if type(value) == "table" then
      value = value.name or values.label(options.value("t:where: " .. name, values.list_of(values.number), value))
    end
    local spelled = math.type(value) and (name == "device" or name == "cc") and ("%.1f"):format(value)
    view = filter(view, function(index)
      local cell = read(index)
      return cell == value or spelled and cell == spelled
    end)
  end
  return view
end

---@param by_cell table
---@return any[] cells its keys, sorted. Capabilities are text, but 10.0 comes after 9.0.
local function sorted_keys(by_cell)
  local cells, ranks, all_numbers = {}, {}, true
  for cell in pairs(by_cell) do
    cells[#cells + 1], all_numbers = cell, all_numbers and math.type(cell) ~= nil
    ranks[cell] = type(cell) == "string" and cell:find "^%d+%.%d$" and tonumber(cell) or nil
  end
  table.sort(
    cells,
    not all_numbers and function(a, b) return lists.precedes(ranks[a] or a, ranks[b] or b) end or nil
  )
  return cells
end

---Equal cells keep their order, and empty ones come last.
---@param name string
---@param direction "asc"|"desc"|nil
---@return occlua.Table
function Table:sort(name, direction)
  local read = Table.reader(self, name, "t:sort")
  local descending = options.value("t:sort", values.one_of { "asc", "desc" }, direction or "asc") == "desc"
  Table.check_size(self, "t:sort")
  -- Placing rows by the counts of their values is stable, and most columns have few values.
  local cells, counts = {}, { [EMPTY] = 0 }
  for index = 1, #self do
    local cell = read(index)
    if cell == nil or cell ~= cell then
      cell = EMPTY
    end
    cells[index], counts[cell] = cell, (counts[cell] or 0) + 1
  end
  counts[EMPTY] = nil
  local order, places, placed = sorted_keys(counts), {}, 0
  for i = 1, #order do
    local cell = order[descending and #order + 1 - i or i]
    places[cell], placed = placed, placed + counts[cell]
  end
  places[EMPTY] = placed
  local picks = table.move(cells, 1, #cells, 1, {}) -- at its full length, to be filled out of order
  for index = 1, #cells do
    local place = places[cells[index]] + 1
    places[cells[index]], picks[place] = place, self.picks and self.picks[index] or index
  end
  return with(self, { picks = picks })
end

---@param ... string|string[] names, or one list of them
---@return occlua.Table
function Table:select(...)
  local names = type((...)) == "table" and lists.concat((...) --[[@as table]]) or { ... }
  check_column(self, "t:select", names[1])
  tables.map(names, function(name) check_column(self, "t:select", name) end)
  for i, name in ipairs(names) do
    if lists.positions(names)[name] ~= i then
      problem.raise("t:select: '%s' is named twice", name)
    end
  end
  return with(self, { columns = names, selected = true, look = { cells = self.look.cells } })
end

---@param count integer
---@return occlua.Table first rows, at most that many
function Table:head(count)
  options.self(self, View, "t:head")
  local picks = {}
  for index = 1, math.min(#self, options.value("t:head", values.integer(0, Table.ROW_LIMIT), count)) do
    picks[index] = self.picks and self.picks[index] or index
  end
  return with(self, { picks = picks })
end

---@param self occlua.Table
---@param method string
---@param name string
---@return table<any, integer> counts
---@return table<any, integer> firsts the first row with each value
local function tally(self, method, name)
  local read, counts, firsts = Table.reader(self, name, method), nil, nil
  if not self.picks and self.source.tally then
    counts, firsts = self.source:tally(name)
  end
  if counts and firsts then
    return counts, firsts
  end
  self:check_size(method)
  counts, firsts = {}, {}
  for index = 1, #self do
    local cell = read(index)
    if cell ~= nil and cell == cell then
      counts[cell], firsts[cell] = (counts[cell] or 0) + 1, firsts[cell] or index
    end
  end
  return counts, firsts
end

---@param name string
---@return table<any, integer> counts the number of rows with each value; empty cells don't count
function Table:counts(name) return (tally(self, "t:counts", name)) end

---@param name string
---@return any[] values the column's distinct values, sorted
function Table:distinct(name) return sorted_keys((tally(self, "t:distinct", name))) end

---The range of a column's finite numbers.
---@param name string
---@param above number? leave out the numbers up to this
---@return number? least nil if it holds no such number
---@return number? most
function Table:extent(name, above)
  local read, count = Table.reader(self, name, "t:extent"), #self
  local counts = not self.picks and self.source.tally and self.source:tally(name)
  if counts then
    local cells = maps.keys(counts)
    read, count = function(index) return cells[index] end, #cells
  else
    Table.check_size(self, "t:extent")
  end
  local least, most, floor =
    math.huge, -math.huge, above and options.value("t:extent", values.number, above) or -math.huge
  for index = 1, count do
    local cell = read(index)
    if math.type(cell) and cell > floor and cell < math.huge then
      least, most = cell < least and cell or least, cell > most and cell or most
    end
  end
  return least <= most and least or nil, least <= most and most or nil
end

---@param self occlua.Table
---@param method string
---@param name string
---@param last boolean
---@return table?
local function extreme(self, method, name, last)
  local _, firsts = tally(self, method, name)
  local cells = sorted_keys(firsts)
  -- Among numbers, text such as "n/a" is no larger one.
  cells = math.type(cells[1] or false) and lists.filter(cells, function(cell) return math.type(cell) end)
    or cells
  return #cells > 0 and row_at(self, firsts[cells[last and #cells or 1]]) or nil
end

---@param name string
---@return table? row the first with the least value; nil if every cell is empty
function Table:min(name) return (extreme(self, "t:min", name, false)) end

---@param name string
---@return table? row the first with the greatest value
function Table:max(name) return (extreme(self, "t:max", name, true)) end

---@param given { rows: string, columns: string, value: string, reduce: string? }
---@return occlua.Table
function Table:pivot(given)
  options.self(self, View, "t:pivot")
  return (require("occlua.table.pivot")(self, given))
end

---@param path string its extension chooses the format
function Table:save(path)
  Table.check_size(self, "t:save")
  require("occlua.table.write").save(self, options.value("t:save", values.word, path))
end

---@param format "table"|"csv"|"json"|"md"|"html"|nil
---@return string
function Table:format(format)
  Table.check_size(self, "t:format")
  local pieces = {}
  require("occlua.table.write").to(self, format or "table", function(piece) pieces[#pieces + 1] = piece end)
  return table.concat(pieces)
end

---@param given occlua.PlotOptions
function Table:plot(given)
  Table.check_size(self, "t:plot")
  require("occlua.report.plot").draw(self, given)
end

function View:__index(key)
  local index = math.type(key) and math.tointeger(key)
  if index then
    return index >= 1 and index <= #self and row_at(self, index) or nil
  end
  return Table[key]
end

function View:__len() return self.picks and #self.picks or self.source.count end

function View:__pairs() return ipairs(self) end

function View:__tostring() return require("occlua.table.write").preview(self) end

---@param value any
---@return boolean
function Table.is_table(value) return getmetatable(value) == View end

---A Table of your own rows.
---@param rows table[]
---@param columns string[]? by default every key: those of the vocabulary first, then by name
---@param look occlua.Look?
---@return occlua.Table
function Table.of_rows(rows, columns, look)
  if not Table.is_table(rows) and not lists.is_list(rows) then
    problem.raise("occ.table: expected a list of rows, got %s", values.show(rows))
  end
  local source = problem.within("occ.table", require("occlua.table.stored").of_rows, rows)
  if columns then
    columns = options.value("occ.table: columns", values.list_of(values.string), columns)
    source.lists = maps.pick(source.lists, columns)
  else
    local vocabulary = require "occlua.vocabulary"
    columns = lists.concat(
      lists.filter(vocabulary.names, function(name) return source.lists[name] end),
      lists.filter(maps.keys(source.lists), function(name) return not vocabulary.checks[name] end)
    )
  end
  return Table.new(source, columns, look)
end

return Table
