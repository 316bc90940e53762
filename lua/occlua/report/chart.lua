-- What a plot shows, taken from a Table and thinned to what can be seen, however many rows there are.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local scale = require "occlua.report.scale"

local chart = {}

local COLUMNS, ROWS = 600, 200 -- the finest detail that is kept
local MOST_SERIES, MOST_BARS, MOST_DOTS, MOST_CELLS = 32, 400, 6000, 128
local math_type, HUGE = math.type, math.huge

---@class occlua.Series
---@field name string?
---@field points [number, number][] by rising x

---@class occlua.Chart
---@field kind "line"|"steps"|"bars"|"scatter"|"heat"
---@field title string?
---@field x occlua.Scale
---@field y occlua.Scale
---@field series occlua.Series[]
---@field by string?
---@field mark [number, number]?
---@field value occlua.Scale? of a heat map
---@field cells table<integer, table<integer, number>>? by y, then x

---@param value any
---@return boolean
local function is_finite(value) return math_type(value) ~= nil and value > -HUGE and value < HUGE end

---@param t occlua.Table
---@param column string
---@param log boolean?
---@return occlua.Scale
local function numeric_scale(t, column, log)
  local least, most = t:extent(column, log and 0 or nil)
  if not least or not most then
    problem.raise("t:plot: %s holds no %snumbers", column, log and "positive " or "")
  end
  return scale.numeric(column, least --[[@as number]], most --[[@as number]], log)
end

---Neighbouring values share a cell, named after the last of them, where there are too many.
---@param t occlua.Table
---@param column string
---@param most integer
---@return occlua.Scale
---@return table<any, integer> places
local function ordinal_scale(t, column, most)
  local distinct, places, shown = t:distinct(column), {}, {}
  local together = math.ceil(#distinct / most)
  for i, value in ipairs(distinct) do
    places[value] = (i - 1) // together + 1
    shown[places[value]] = value
  end
  if #shown == 0 then
    problem.raise("t:plot: %s holds no values", column)
  end
  return scale.ordinal(column, shown), places
end

---@param t occlua.Table
---@param given occlua.PlotOptions
---@return occlua.Chart
local function heat_map(t, given)
  local column = given.value or problem.raise "t:plot: a heat map needs the column to show as its value"
  local x, x_places = ordinal_scale(t, given.x, MOST_CELLS)
  local y, y_places = ordinal_scale(t, given.y, MOST_CELLS)
  local read_x, read_y, read = t:reader(given.x), t:reader(given.y), t:reader(column, "t:plot")
  local value, cells, counts = numeric_scale(t, column, given.log ~= nil), {}, {}
  for row = 1, #y.categories do
    cells[row], counts[row] = {}, {}
  end
  for index = 1, #t do
    local across, row, number = x_places[read_x(index)], y_places[read_y(index)], read(index)
    if across and row and is_finite(number) and (number > 0 or not value.log) then
      local count, mean = (counts[row][across] or 0) + 1, cells[row][across] or number
      counts[row][across], cells[row][across] = count, mean + (number - mean) / count
    end
  end
  local mark = given.mark and { x_places[given.mark[1]], y_places[given.mark[2]] }
  return {
    kind = "heat",
    x = x,
    y = y,
    value = value,
    cells = cells,
    series = {},
    mark = mark and mark[1] and mark[2] and mark,
  }
end

---Calls `take` with every row that can be drawn.
---@param t occlua.Table
---@param given occlua.PlotOptions
---@param made occlua.Chart
---@param places table<any, integer>? of an ordinal x
---@param take fun(series: integer, x: number, y: number)
local function visit(t, given, made, places, take)
  local read_x, read_y, read_by = t:reader(given.x), t:reader(given.y), given.by and t:reader(given.by)
  local order = given.by and lists.positions(t:distinct(given.by)) or {}
  local x_floor, y_floor = made.x.log and 0 or -math.huge, made.y.log and 0 or -math.huge
  for index = 1, #t do
    local x, y, series = read_x(index), read_y(index), not read_by and 1 or order[(read_by --[[@as function]])(index)]
    if places then
      x = places[x]
    end
    if series and math_type(x) and math_type(y) and x > x_floor and y > y_floor and x < HUGE and y < HUGE then
      take(series, x, y)
    end
  end
end

---Keeps the lowest and highest point of each column of the picture, and one point of each of its cells.
---@param t occlua.Table
---@param given occlua.PlotOptions
---@param made occlua.Chart
---@param places table<any, integer>?
local function gather(t, given, made, places)
  local across, up = made.x:placer(COLUMNS), made.y:placer(ROWS)
  local lows, highs, dots, repeated = {}, {}, {}, false
  local coarse = math.max(1, math.ceil(math.sqrt(math.min(#t, COLUMNS * ROWS * #made.series) / MOST_DOTS)))
  local wants_dots, wants_lines = not given.kind or given.kind == "scatter", given.kind ~= "scatter"
  for i = 1, #made.series do
    lows[i], highs[i], dots[i] = {}, {}, {}
  end
  visit(t, given, made, places, function(series, x, y)
    local column = across(x) // 1
    local low, high = lows[series][column], highs[series][column]
    if wants_lines and not low then
      lows[series][column], highs[series][column] = { x, y }, { x, y }
    elseif wants_lines then
      repeated = repeated or x == low[1] and y ~= low[2]
      local extreme = y < low[2] and low or y > high[2] and high
      if extreme then
        extreme[1], extreme[2] = x, y
      end
    end
    local cell = wants_dots and column // coarse * (ROWS + 1) + up(y) // coarse
    if cell and not dots[series][cell] then
      dots[series][cell] = { x, y }
    end
  end)
  made.kind = given.kind or (repeated and "scatter" or places and "bars" or "line")
  for i, series in ipairs(made.series) do
    for key, point in pairs(made.kind == "scatter" and dots[i] or highs[i]) do
      local low = made.kind ~= "scatter" and made.kind ~= "bars" and lows[i][key]
      series.points[#series.points + 1] = point
      series.points[#series.points + 1] = low and low[2] ~= point[2] and low or nil
    end
    table.sort(series.points, function(a, b) return a[1] < b[1] or a[1] == b[1] and a[2] < b[2] end)
  end
end

---@param t occlua.Table
---@param given occlua.PlotOptions checked
---@return occlua.Chart
function chart.new(t, given)
  if #t == 0 then
    problem.raise "t:plot: the Table has no rows"
  end
  for _, column in pairs { given.x, given.y, given.by } do
    t:reader(column, "t:plot")
  end
  if given.kind == "heat" or given.value then
    return maps.merge(heat_map(t, given), { title = given.title })
  end
  local log = given.log or ""
  local made = { title = given.title, by = given.by, series = { { points = {} } }, mark = given.mark }
  made.y = numeric_scale(t, given.y, log:find "y" ~= nil)
  local places
  if given.kind ~= "bars" and t:extent(given.x) then
    made.x = numeric_scale(t, given.x, log:find "x" ~= nil)
  else
    made.x, places = ordinal_scale(t, given.x, math.maxinteger)
    if #made.x.categories > MOST_BARS then
      problem.raise(
        "t:plot: %d values of %s are past the limit of %d bars or labels",
        #made.x.categories,
        given.x,
        MOST_BARS
      )
    end
    made.mark = given.mark and places[given.mark[1]] and { places[given.mark[1]], given.mark[2] }
  end
  if
    made.mark
    and not (
      is_finite(made.mark[1])
      and is_finite(made.mark[2])
      and (log == "" or made.mark[1] > 0 and made.mark[2] > 0)
    )
  then
    problem.raise "t:plot: mark: expected {x, y}, within what the axes can show"
  end
  for i, axis in ipairs(made.mark and { made.x, made.y } or {}) do
    axis.least, axis.most = math.min(axis.least, made.mark[i]), math.max(axis.most, made.mark[i])
  end
  for i, name in ipairs(given.by and t:distinct(given.by) or {}) do
    made.series[i] = i <= MOST_SERIES and { name = scale.label(given.by, name), points = {} }
      or problem.raise(
        't:plot: %s gives more than %d series; narrow it, or draw kind = "heat"',
        given.by,
        MOST_SERIES
      )
  end
  gather(t, given, made, places)
  made.y:round(5, made.kind == "bars")
  return made
end

return chart
