-- The cells of a heat map in SVG, and the key to their shades.
local canvases = require "occlua.report.svg.canvas"
local html = require "occlua.report.html"
local lists = require "occlua.base.lists"
local palette = require "occlua.report.palette"
local text = require "occlua.base.text"

local heat = {}

local MOST_TIPS = 1200

---@class occlua.HeatCell
---@field x integer
---@field y integer
---@field value number
---@field shade integer its place in the palette

---@param chart occlua.Chart
---@return occlua.HeatCell[] cells that have a value
local function cells_of(chart)
  local cells = {}
  for y, row in ipairs(chart.cells) do
    for x = 1, #chart.x.categories do
      local value = row[x]
      if value then
        local shade = math.floor(chart.value:place(value) * (#palette.HEAT - 1) + 1.5)
        table.insert(cells, { x = x, y = y, value = value, shade = shade })
      end
    end
  end
  return cells
end

---@param cell occlua.HeatCell
---@return string path in which a cell is one unit wide and high
local function square_of(cell) return ("M%d %dh1v1h-1z"):format(cell.x - 1, cell.y - 1) end

---Each cell shows its value under the pointer.
---@param canvas occlua.Canvas
---@param cells occlua.HeatCell[]
local function draw_one_by_one(canvas, cells)
  local chart = canvas.chart
  for _, cell in ipairs(cells) do
    local tip = ("%s, %s: %s"):format(chart.x:label(cell.x), chart.y:label(cell.y), chart.value:label(cell.value))
    local colour = palette.HEAT[cell.shade]
    canvas:add('<path d="%s" fill="%s"><title>%s</title></path>', square_of(cell), colour, html.escape(tip))
  end
end

---One path for each shade keeps the file small.
---@param canvas occlua.Canvas
---@param cells occlua.HeatCell[]
local function draw_by_shade(canvas, cells)
  local by_shade = lists.group_by(cells, function(cell) return cell.shade end)
  for shade, colour in ipairs(palette.HEAT) do
    if by_shade[shade] then
      canvas:add('<path d="%s" fill="%s"/>', table.concat(lists.map(by_shade[shade], square_of)), colour)
    end
  end
end

---@param canvas occlua.Canvas
local function draw_key(canvas)
  local axis = canvas.chart.value --[[@as occlua.Scale]]
  local x = canvas.right + 12
  local height = canvas.bottom - canvas.top
  local count = #palette.HEAT

  canvas:add '<g shape-rendering="crispEdges">'
  for i, colour in ipairs(palette.HEAT) do
    local y = canvas.bottom - i * height / count
    canvas:add('<rect x="%.1f" y="%.2f" width="12" height="%.2f" fill="%s"/>', x, y, height / count + 0.3, colour)
  end
  canvas:add "</g>"

  canvas:add '<g opacity=".72">'
  for _, tick in ipairs(axis:ticks(6)) do
    local label = axis:label(tick)
    if math.abs(tick) >= 1e7 then -- too long for the margin
      label = ("%.3g"):format(tick)
    end
    canvas:text(x + 17, canvas.bottom - axis:place(tick) * height + 4, "start", label)
  end
  local title = text.clip(axis.title, canvases.LONGEST_LABEL)
  canvas:text(canvas.width - 8, canvas.top - 12, "end", title, ' font-size="11"')
  canvas:add "</g>"
end

---@param canvas occlua.Canvas
function heat.draw(canvas)
  local across, down = #canvas.chart.x.categories, #canvas.chart.y.categories
  canvas:add(
    '<g class="cells" shape-rendering="crispEdges" transform="translate(%.1f %.1f) scale(%.4f %.4f)">',
    canvas.left,
    canvas.bottom,
    (canvas.right - canvas.left) / across,
    (canvas.top - canvas.bottom) / down
  )
  if across * down <= MOST_TIPS then
    draw_one_by_one(canvas, cells_of(canvas.chart))
  else
    draw_by_shade(canvas, cells_of(canvas.chart))
  end
  canvas:add "</g>"
  draw_key(canvas)
end

return heat
