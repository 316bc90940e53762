-- A chart as SVG. Its text and rules take the colour of what surrounds it.
local html = require "occlua.report.html"
local palette = require "occlua.report.palette"
local text = require "occlua.base.text"

local svg = {}

local LETTER, LINE = 7.4, 18 -- pixels that a character and a line of text take
local LONGEST_LABEL, MOST_TIPS = 24, 600
local DASHES = { "none", "7 4", "2 4", "9 4 2 4" }
local STANDALONE = "<style>@media (prefers-color-scheme: dark) { svg { color: #e4e8ee } .paper { fill: #171c24 } }"
  .. '</style><rect class="paper" width="100%" height="100%" fill="#fff"/>'

---The picture being drawn, and the edges of its plotting area.
---@class occlua.Canvas
---@field chart occlua.Chart
---@field pieces string[]
---@field width number
---@field height number
---@field left number
---@field right number
---@field top number
---@field bottom number
local Canvas = {}
Canvas.__index = Canvas

---@param format string
---@param ... any
function Canvas:add(format, ...) self.pieces[#self.pieces + 1] = format:format(...) end

---@param x number
---@param y number of the baseline
---@param anchor "start"|"middle"|"end"
---@param words string
---@param attributes string?
function Canvas:text(x, y, anchor, words, attributes)
  self:add('<text x="%.1f" y="%.1f" text-anchor="%s"%s>%s</text>', x, y, anchor, attributes or "", html.escape(words))
end

---@param value number
---@return number pixels
function Canvas:x(value) return self.left + self.chart.x:place(value) * (self.right - self.left) end

---@param value number
---@return number pixels
function Canvas:y(value) return self.bottom - self.chart.y:place(value) * (self.bottom - self.top) end

---@param axis occlua.Scale
---@param value number
---@return string
local function label(axis, value) return text.clip(axis:label(value), LONGEST_LABEL) end

---@param axis occlua.Scale
---@param ticks number[]
---@return number pixels
local function widest(axis, ticks)
  local most = 1
  for _, tick in ipairs(ticks) do
    most = math.max(most, text.width(label(axis, tick)))
  end
  return most * LETTER
end

---@param i integer
---@return string colour
---@return string dashes that tell series apart once the colours repeat
local function style_of(i)
  return palette.SERIES[(i - 1) % #palette.SERIES + 1], DASHES[(i - 1) // #palette.SERIES % #DASHES + 1]
end

---@param made occlua.Chart
---@return string
local function subject(made)
  return made.title
    or made.value and ("%s by %s and %s"):format(made.value.title, made.x.title, made.y.title)
    or ("%s against %s"):format(made.y.title, made.x.title)
end

---Draws the title and the names of the series, and moves the plotting area below them.
---@param canvas occlua.Canvas
local function draw_head(canvas)
  local made, room = canvas.chart, math.max(8, math.floor((canvas.width - 16) / LETTER))
  local y = 2
  for line in text.wrap(text.clip(subject(made), 3 * room), room):gmatch "[^\n]+" do
    y = y + LINE
    canvas:text(8, y, "start", text.clip(line, room), ' font-weight="600"')
  end
  if made.by then
    local by = text.clip(made.by, room)
    local x = 8 + LETTER * text.width(by) + 10
    y = y + LINE + 2
    canvas:text(8, y, "start", by, ' opacity=".72"')
    for i, series in ipairs(made.series) do
      local name, colour, dashes = text.clip(series.name or "", math.max(4, room - 4)), style_of(i)
      local width = 22 + LETTER * text.width(name)
      if x + width > canvas.width then
        x, y = 8, y + LINE
      end
      canvas:add(
        '<path d="M%.1f %.1fh17" stroke="%s" stroke-width="4" stroke-dasharray="%s"/>',
        x,
        y - 4,
        colour,
        dashes
      )
      canvas:text(x + 22, y, "start", name)
      x = x + width + 10
    end
  end
  canvas.top = y + LINE + (made.value and 10 or 0)
end

---Labels of categories slant where they don't fit side by side.
---@param canvas occlua.Canvas
---@return number[] ticks
---@return number slant the pixels that slanted labels reach down, or 0
local function x_ticks(canvas)
  local axis, room = canvas.chart.x, canvas.right - canvas.left
  local width = widest(axis, axis:ticks(axis.categories and #axis.categories or 4))
  local fitting = math.max(2, math.floor(room / (width + (axis.categories and 8 or 28))))
  if axis.categories and fitting < #axis.categories and width > 7 * LETTER then
    canvas.left = math.max(canvas.left, math.min(0.77 * width, canvas.width / 3))
    return axis:ticks(math.max(2, math.floor((canvas.right - canvas.left) / (LINE + 4)))), 0.65 * width
  end
  return axis:ticks(fitting), 0
end

---Settles the plotting area, and draws what frames it. The picture grows where its labels need that.
---@param canvas occlua.Canvas
local function draw_axes(canvas)
  local made = canvas.chart
  local ups = made.y:ticks(made.y.categories and math.floor(math.max(60, canvas.height - 90) / LINE) or 6)
  canvas.left = 38 + widest(made.y, ups)
  canvas.width = math.max(canvas.width, math.ceil(canvas.left) + 170)
  canvas.right = canvas.width - (made.value and 96 or 24)
  local acrosses, slant = x_ticks(canvas)
  canvas.bottom = math.max(canvas.height - 46, canvas.top + math.max(60, canvas.height / 2))
  canvas.height = math.ceil(canvas.bottom + 46 + slant)
  local rules, marks = {}, { ("M%.1f %.1fH%.1f"):format(canvas.left, canvas.bottom, canvas.right) }
  canvas:add '<g opacity=".72">'
  for _, tick in ipairs(ups) do
    rules[#rules + 1] = not made.value and ("M%.1f %.1fH%.1f"):format(canvas.left, canvas:y(tick), canvas.right)
      or nil
    canvas:text(canvas.left - 7, canvas:y(tick) + 4, "end", label(made.y, tick))
  end
  for _, tick in ipairs(acrosses) do
    local x, y, words = canvas:x(tick), canvas.bottom + LINE, label(made.x, tick)
    marks[#marks + 1] = ("M%.1f %.1fv4"):format(x, canvas.bottom)
    if slant > 0 then
      canvas:text(x + 4, y - 2, "end", words, (' transform="rotate(-40 %.1f %.1f)"'):format(x + 4, y - 2))
    else
      canvas:text(math.min(x, canvas.width - LETTER * text.width(words) / 2), y, "middle", words)
    end
  end
  local function title(axis) return text.clip(axis.title, 48) .. (axis.log and ", log scale" or "") end
  canvas:text((canvas.left + canvas.right) / 2, canvas.height - 8, "middle", title(made.x))
  canvas:text(-(canvas.top + canvas.bottom) / 2, 18, "middle", title(made.y), ' transform="rotate(-90)"')
  canvas:add('</g><path d="%s" stroke="currentColor" stroke-opacity=".13"/>', table.concat(rules))
  canvas:add('<path d="%s" stroke="currentColor" stroke-opacity=".45"/>', table.concat(marks))
end

---@param made occlua.Chart
---@param series occlua.Series
---@param point [number, number]
---@return string element that shows the point's values under the pointer
local function tip(made, series, point)
  local name = series.name and series.name .. ", " or ""
  return ("<title>%s</title>"):format(html.escape(name .. made.x:label(point[1]) .. ": " .. made.y:label(point[2])))
end

---@param canvas occlua.Canvas
---@param i integer
local function draw_dots(canvas, i)
  local made, series, colour = canvas.chart, canvas.chart.series[i], style_of(i)
  if #series.points * #made.series <= MOST_TIPS then
    canvas:add('<g class="dots" fill="%s" fill-opacity=".8">', colour)
    for _, point in ipairs(series.points) do
      local x, y = canvas:x(point[1]), canvas:y(point[2])
      canvas:add('<circle cx="%.1f" cy="%.1f" r="3.5">%s</circle>', x, y, tip(made, series, point))
    end
    return canvas:add "</g>"
  end
  canvas:add('<path class="dots" stroke="%s" stroke-opacity=".7" stroke-width="4" stroke-linecap="round" d="', colour)
  for _, point in ipairs(series.points) do
    canvas:add("M%.1f %.1fh.01", canvas:x(point[1]), canvas:y(point[2]))
  end
  canvas:add '"/>'
end

---@param canvas occlua.Canvas
---@param i integer
local function draw_line(canvas, i)
  local points, onward = canvas.chart.series[i].points, canvas.chart.kind == "steps" and "H%.1fV%.1f" or "L%.1f %.1f"
  canvas:add(
    '<path class="line" fill="none" stroke="%s" stroke-dasharray="%s" stroke-width="2" stroke-linejoin="round" d="',
    style_of(i)
  )
  for at, point in ipairs(points) do
    canvas:add(at == 1 and "M%.1f %.1f" or onward, canvas:x(point[1]), canvas:y(point[2]))
  end
  canvas:add '"/>'
  if #points <= 40 and canvas.chart.kind == "line" or #points == 1 then
    draw_dots(canvas, i)
  end
end

---@param canvas occlua.Canvas
---@param i integer
local function draw_bars(canvas, i)
  local made, series = canvas.chart, canvas.chart.series[i]
  local width = math.min(0.8 * (canvas.right - canvas.left) / #made.x.categories / #made.series, 64)
  local zero = made.y.log and canvas.bottom or canvas:y(0)
  canvas:add('<g class="bars" fill="%s">', (style_of(i)))
  for _, point in ipairs(series.points) do
    local x, y = canvas:x(point[1]) + (i - 1 - #made.series / 2) * width, canvas:y(point[2])
    local height = math.max(math.abs(y - zero), 1)
    canvas:add(
      '<rect x="%.2f" y="%.1f" width="%.2f" height="%.1f">%s</rect>',
      x,
      y <= zero and zero - height or zero,
      width,
      height,
      tip(made, series, point)
    )
  end
  canvas:add "</g>"
end

---@param canvas occlua.Canvas
---@param value occlua.Scale
local function draw_heat_key(canvas, value)
  local x, room, count = canvas.right + 12, canvas.bottom - canvas.top, #palette.HEAT
  canvas:add '<g shape-rendering="crispEdges">'
  for i, colour in ipairs(palette.HEAT) do
    local y = canvas.bottom - i * room / count
    canvas:add('<rect x="%.1f" y="%.2f" width="12" height="%.2f" fill="%s"/>', x, y, room / count + 0.3, colour)
  end
  canvas:add '</g><g opacity=".72">'
  for _, tick in ipairs(value:ticks(6)) do
    local words = math.abs(tick) >= 1e7 and ("%.3g"):format(tick) or value:label(tick)
    canvas:text(x + 17, canvas.bottom - value:place(tick) * room + 4, "start", words)
  end
  canvas:text(canvas.width - 8, canvas.top - 12, "end", text.clip(value.title, LONGEST_LABEL), ' font-size="11"')
  canvas:add "</g>"
end

---A few cells each say their value. Many are joined into one path for each shade, to keep the file small.
---@param canvas occlua.Canvas
local function draw_heat(canvas)
  local made, value = canvas.chart, canvas.chart.value --[[@as occlua.Scale]]
  local across, down, paths = #made.x.categories, #made.y.categories, {}
  canvas:add(
    '<g class="cells" shape-rendering="crispEdges" transform="translate(%.1f %.1f) scale(%.4f %.4f)">',
    canvas.left,
    canvas.bottom,
    (canvas.right - canvas.left) / across,
    (canvas.top - canvas.bottom) / down
  )
  for row = 1, down do
    for column = 1, across do
      local cell = made.cells[row][column]
      local shade = cell and math.floor(value:place(cell) * (#palette.HEAT - 1) + 1.5)
      local square = ("M%d %dh1v1h-1z"):format(column - 1, row - 1)
      if cell and across * down <= 2 * MOST_TIPS then
        local words = ("%s, %s: %s"):format(made.x:label(column), made.y:label(row), value:label(cell))
        canvas:add('<path d="%s" fill="%s"><title>%s</title></path>', square, palette.HEAT[shade], html.escape(words))
      elseif shade then
        paths[shade] = paths[shade] or {}
        table.insert(paths[shade], square)
      end
    end
  end
  for shade, colour in ipairs(palette.HEAT) do
    if paths[shade] then
      canvas:add('<path d="%s" fill="%s"/>', table.concat(paths[shade]), colour)
    end
  end
  canvas:add "</g>"
  draw_heat_key(canvas, value)
end

local DRAWERS = { line = draw_line, steps = draw_line, scatter = draw_dots, bars = draw_bars }

---@param made occlua.Chart
---@param size { width: integer?, height: integer? } in pixels
---@param inline boolean? for a page, which gives it its colours, and not a file of its own
---@return string
function svg.draw(made, size, inline)
  local canvas = setmetatable({
    chart = made,
    pieces = {},
    width = math.max(size.width or 720, 240),
    height = size.height or 420,
  }, Canvas)
  draw_head(canvas)
  draw_axes(canvas)
  if made.kind == "heat" then
    draw_heat(canvas)
  end
  for i = 1, #made.series do
    DRAWERS[made.kind](canvas, i)
  end
  if made.mark then
    canvas:add(
      '<circle class="mark" cx="%.1f" cy="%.1f" r="6" fill="%s" stroke="#fff" stroke-width="2"/>',
      canvas:x(made.mark[1]),
      canvas:y(made.mark[2]),
      palette.MARK
    )
  end
  local head = ('<svg %s width="%d" height="%d" viewBox="0 0 %d %d" role="img" aria-label="%s" %s>'):format(
    inline and 'class="chart"' or 'xmlns="http://www.w3.org/2000/svg" color="#1b2330"',
    canvas.width,
    canvas.height,
    canvas.width,
    canvas.height,
    html.escape(subject(made)),
    'font-family="system-ui, sans-serif" font-size="13" fill="currentColor"'
  )
  return head .. (inline and "" or STANDALONE) .. table.concat(canvas.pieces) .. "</svg>\n"
end

return svg
