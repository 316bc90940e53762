-- Reduces the rows of a Table to the points that a picture can tell apart, in one pass. A line keeps the lowest and the
-- highest point of each column of the picture, so no spike is lost. A scatter plot keeps one point of each cell.
local lists = require "occlua.base.lists"

local thinning = {}

local COLUMNS, ROWS = 600, 200 -- the finest detail that is kept
local MOST_DOTS = 6000
local math_type, HUGE = math.type, math.huge

---What is to be drawn of a Table.
---@class occlua.ChartLayout
---@field kind occlua.ChartKind? nil leaves it to the rows
---@field x occlua.Scale
---@field y occlua.Scale
---@field places table<any, integer>? by value, of an ordinal x
---@field by string? the column that divides the rows into series
---@field series_of table<any, integer> by the value in that column
---@field series_count integer

---What is kept of one series.
---@class occlua.KeptPoints
---@field lows table<number, occlua.Point> by column of the picture
---@field highs table<number, occlua.Point>
---@field dots table<number, occlua.Point> by cell of the picture

---Calls `visit` with every row that can be drawn.
---@param t occlua.Table
---@param layout occlua.ChartLayout
---@param visit fun(series: integer, x: number, y: number)
local function each_point(t, layout, visit)
  local read_x, read_y = t:reader(layout.x.column), t:reader(layout.y.column)
  local read_by = layout.by and t:reader(layout.by)
  local places, series_of = layout.places, layout.series_of
  local x_floor = layout.x.is_log and 0 or -HUGE
  local y_floor = layout.y.is_log and 0 or -HUGE
  for index = 1, #t do
    local x, y = read_x(index), read_y(index)
    if places then
      x = places[x]
    end
    local series = 1
    if read_by then
      series = series_of[read_by(index)]
    end
    if series and math_type(x) and math_type(y) and x > x_floor and y > y_floor and x < HUGE and y < HUGE then
      visit(series, x, y)
    end
  end
end

---Keeps what the layout's kind needs, or what any kind would where it has none.
---@param t occlua.Table
---@param layout occlua.ChartLayout
---@return occlua.KeptPoints[] kept for each series
---@return boolean has_repeats whether some x was seen with more than one y
local function keep_points(t, layout)
  local wants_extremes = layout.kind ~= "scatter"
  local wants_dots = layout.kind == "scatter" or layout.kind == nil
  local across, up = layout.x:placer(COLUMNS), layout.y:placer(ROWS)
  local possible_dots = math.min(#t, COLUMNS * ROWS * layout.series_count)
  local cell_size = math.max(1, math.ceil(math.sqrt(possible_dots / MOST_DOTS)))

  local kept_by_series = {}
  for series = 1, layout.series_count do
    kept_by_series[series] = { lows = {}, highs = {}, dots = {} }
  end
  local has_repeats = false
  each_point(t, layout, function(series, x, y)
    local kept = kept_by_series[series]
    local column = across(x) // 1
    if wants_extremes then
      local low, high = kept.lows[column], kept.highs[column]
      if low and x == low.x and y ~= low.y then
        has_repeats = true
      end
      if not low then
        kept.lows[column] = { x = x, y = y }
        kept.highs[column] = { x = x, y = y }
      elseif y < low.y then
        low.x, low.y = x, y
      elseif y > high.y then
        high.x, high.y = x, y
      end
    end
    if wants_dots then
      local cell = column // cell_size * (ROWS + 1) + up(y) // cell_size
      if not kept.dots[cell] then
        kept.dots[cell] = { x = x, y = y }
      end
    end
  end)
  return kept_by_series, has_repeats
end

---@param layout occlua.ChartLayout
---@param has_repeats boolean
---@return occlua.ChartKind
local function kind_for(layout, has_repeats)
  if layout.kind then
    return layout.kind
  elseif has_repeats then
    return "scatter"
  elseif layout.places then
    return "bars"
  end
  return "line"
end

---@param kept occlua.KeptPoints
---@param kind occlua.ChartKind
---@return occlua.Point[] by rising x
local function points_for(kept, kind)
  local points = {}
  if kind == "scatter" then
    for _, dot in pairs(kept.dots) do
      table.insert(points, dot)
    end
  else
    for column, high in pairs(kept.highs) do
      table.insert(points, high)
      local low = kept.lows[column]
      if kind ~= "bars" and low.y ~= high.y then
        table.insert(points, low)
      end
    end
  end
  return lists.sorted_by(points, function(point) return point.x, point.y end)
end

---@param t occlua.Table
---@param layout occlua.ChartLayout
---@return occlua.ChartKind kind the layout's own, or the one that suits the rows
---@return occlua.Point[][] points for each series
function thinning.thin(t, layout)
  local kept_by_series, has_repeats = keep_points(t, layout)
  local kind = kind_for(layout, has_repeats)
  return kind, lists.map(kept_by_series, function(kept) return points_for(kept, kind) end)
end

return thinning
