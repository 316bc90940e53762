-- One series of an SVG chart, as dots, a line or bars. A dot or a bar shows its values under the pointer.
local canvases = require "occlua.report.svg.canvas"
local html = require "occlua.report.html"

local series = {}

local MOST_TIPS = 600 -- past so many, the dots are one path with no tips, to keep the file small
local MOST_DOTS_ON_A_LINE = 40
local WIDEST_BAR = 64

---@param chart occlua.Chart
---@param number integer of the series
---@param point occlua.Point
---@return string element that shows the point's values under the pointer
local function tip(chart, number, point)
  local words = chart.x:label(point.x) .. ": " .. chart.y:label(point.y)
  local name = chart.series[number].name
  if name then
    words = name .. ", " .. words
  end
  return ("<title>%s</title>"):format(html.escape(words))
end

---@param canvas occlua.Canvas
---@param number integer of the series
local function draw_dots(canvas, number)
  local chart = canvas.chart
  local points = chart.series[number].points
  local colour = canvases.colour_of(number)
  if #points * #chart.series <= MOST_TIPS then
    canvas:add('<g class="dots" fill="%s" fill-opacity=".8">', colour)
    for _, point in ipairs(points) do
      local x, y = canvas:x(point.x), canvas:y(point.y)
      canvas:add('<circle cx="%.1f" cy="%.1f" r="3.5">%s</circle>', x, y, tip(chart, number, point))
    end
    canvas:add "</g>"
  else
    canvas:add('<path class="dots" stroke="%s" stroke-opacity=".7" stroke-width="4" stroke-linecap="round" d="', colour)
    for _, point in ipairs(points) do
      canvas:add("M%.1f %.1fh.01", canvas:x(point.x), canvas:y(point.y))
    end
    canvas:add '"/>'
  end
end

---@param canvas occlua.Canvas
---@param number integer of the series
local function draw_line(canvas, number)
  local kind = canvas.chart.kind
  local points = canvas.chart.series[number].points
  local onward = kind == "steps" and "H%.1fV%.1f" or "L%.1f %.1f"
  canvas:add(
    '<path class="line" fill="none" stroke="%s" stroke-dasharray="%s" stroke-width="2" stroke-linejoin="round" d="',
    canvases.colour_of(number),
    canvases.dashes_of(number)
  )
  for i, point in ipairs(points) do
    canvas:add(i == 1 and "M%.1f %.1f" or onward, canvas:x(point.x), canvas:y(point.y))
  end
  canvas:add '"/>'
  if #points == 1 or (kind == "line" and #points <= MOST_DOTS_ON_A_LINE) then
    draw_dots(canvas, number)
  end
end

---The bars of a category stand side by side, one for each series.
---@param canvas occlua.Canvas
---@param number integer of the series
local function draw_bars(canvas, number)
  local chart = canvas.chart
  local width = math.min(0.8 * (canvas.right - canvas.left) / #chart.x.categories / #chart.series, WIDEST_BAR)
  local offset = (number - 1 - #chart.series / 2) * width
  local zero = chart.y.is_log and canvas.bottom or canvas:y(0)
  canvas:add('<g class="bars" fill="%s">', canvases.colour_of(number))
  for _, point in ipairs(chart.series[number].points) do
    local y = canvas:y(point.y)
    local height = math.max(math.abs(y - zero), 1)
    local top = zero
    if y <= zero then
      top = zero - height
    end
    canvas:add(
      '<rect x="%.2f" y="%.1f" width="%.2f" height="%.1f">%s</rect>',
      canvas:x(point.x) + offset,
      top,
      width,
      height,
      tip(chart, number, point)
    )
  end
  canvas:add "</g>"
end

local DRAWERS = { line = draw_line, steps = draw_line, scatter = draw_dots, bars = draw_bars }

---@param canvas occlua.Canvas
---@param number integer of the series
function series.draw(canvas, number) DRAWERS[canvas.chart.kind](canvas, number) end

return series
