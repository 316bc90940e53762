-- A chart in characters. It reads the same without colour.
local text = require "occlua.base.text"

local terminal = {}

local MARKERS = { "●", "×", "+", "o", "#", "△", "□", "*" }
local COLOURS = { 33, 208, 35, 197, 141, 37, 178, 244 }
local SHADES = { "·", "░", "▒", "▓", "█" }
local HEAT = { 53, 54, 61, 67, 31, 30, 36, 71, 77, 113, 149, 226 }
local EIGHTHS = { "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local MARK = "◆"

---@class occlua.Screen
---@field width integer
---@field height integer rows of the drawing itself
---@field colour boolean

---@param screen occlua.Screen
---@param words string
---@param colour integer? one of the terminal's 256
---@return string
local function painted(screen, words, colour)
  return screen.colour and colour and ("\27[38;5;%dm%s\27[0m"):format(colour, words) or words
end

---@param i integer
---@return string marker
---@return integer colour
local function style_of(i)
  return MARKERS[i] or string.char(("A"):byte() + i - #MARKERS - 1), COLOURS[(i - 1) % #COLOURS + 1]
end

---@param share number
---@param count integer
---@return integer place from 1 to count
local function cell_of(share, count) return math.max(1, math.min(count, math.floor(share * (count - 1) + 1.5))) end

---@param axis occlua.Scale
---@param columns integer
---@param place fun(value: number): integer
---@return string rule with its ticks
---@return string labels
local function x_axis(axis, columns, place)
  local widest, rule, labels = 1, {}, ""
  for _, tick in ipairs(axis:ticks(4)) do
    widest = math.max(widest, math.min(16, text.width(axis:label(tick))))
  end
  for column = 1, columns do
    rule[column] = "─"
  end
  for _, tick in ipairs(axis:ticks(math.max(2, columns // (widest + (axis.categories and 2 or 5))))) do
    local label = text.clip(axis:label(tick), 16)
    local start = math.max(0, math.min(place(tick) - (text.width(label) + 1) // 2, columns - text.width(label)))
    if labels == "" or start > text.width(labels) then
      labels, rule[place(tick)] = text.pad(labels, start) .. label, "┬"
    end
  end
  return table.concat(rule), labels
end

---@param lines string[]
---@param screen occlua.Screen
---@param entries string[] painted
local function add_legend(lines, screen, entries)
  local line, used = "", 0
  for _, entry in ipairs(entries) do
    local width = text.width((entry:gsub("\27%[.-m", "")))
    if used > 0 and used + width + 2 > screen.width then
      lines[#lines + 1], line, used = line, "", 0
    end
    line, used = line .. "  " .. entry, used + width + 2
  end
  lines[#lines + 1] = used > 0 and line or nil
end

---@param made occlua.Chart
---@param screen occlua.Screen
---@param labels table<integer, string> beside the rows, counted from the bottom
---@param draw fun(columns: integer): table<integer, string>[], integer, fun(value: number): integer
---@return string[] lines
local function framed(made, screen, labels, draw)
  local margin, lines = 0, {}
  for _, label in pairs(labels) do
    margin = math.max(margin, text.width(label))
  end
  local canvas, columns, place = draw(math.max(8, screen.width - margin - 2))
  for row = #canvas, 1, -1 do
    local cells = { text.pad(labels[row] or "", margin, true), labels[row] and " ┤" or " │" }
    for column = 1, columns do
      cells[column + 2] = canvas[row][column] or " "
    end
    lines[#lines + 1] = table.concat(cells):gsub(" +$", "")
  end
  local rule, under = x_axis(made.x, columns, place)
  lines[#lines + 1] = (" "):rep(margin) .. " └" .. rule
  lines[#lines + 1] = (" "):rep(margin + 2) .. under
  return lines
end

---@param made occlua.Chart
---@param points [number, number][]
---@param columns integer
---@param rows integer
---@param put fun(column: integer, row: integer, character: string)
local function trace(made, points, columns, rows, put)
  for i = 2, #points do
    local from, to = cell_of(made.x:place(points[i - 1][1]), columns), cell_of(made.x:place(points[i][1]), columns)
    local start, finish = made.y:place(points[i - 1][2]), made.y:place(points[i][2])
    local row = cell_of(start, rows)
    put(from, row, i == 2 and "─" or "")
    for column = math.min(from + 1, to), to do
      local share = column == to and 1 or made.kind == "steps" and 0 or (column - from) / (to - from)
      local reached = cell_of(start + share * (finish - start), rows)
      for between = math.min(row, reached) + 1, math.max(row, reached) - 1 do
        put(column, between, "│")
      end
      if reached ~= row then
        put(column, row, reached > row and "╯" or "╮")
      end
      put(column, reached, reached > row and "╭" or reached < row and "╰" or from == to and "" or "─")
      row = reached
    end
  end
end

---@param made occlua.Chart
---@param screen occlua.Screen
---@return string[]
local function draw_points(made, screen)
  local rows, labels, ticks = screen.height, {}, made.y:ticks(5)
  if not made.y.log and #ticks > 1 then -- so that each tick has a row of its own, evenly spaced
    rows = math.max(1, math.floor((rows - 1) / (#ticks - 1) + 0.5)) * (#ticks - 1) + 1
  end
  for _, tick in ipairs(ticks) do
    labels[cell_of(made.y:place(tick), rows)] = made.y:label(tick)
  end
  return framed(made, screen, labels, function(columns)
    local canvas = {}
    local function column_of(x) return cell_of(made.x:place(x), columns) end
    for row = 1, rows do
      canvas[row] = {}
    end
    for i, series in ipairs(made.series) do
      local marker, colour = style_of(i)
      trace(
        made,
        made.kind ~= "scatter" and series.points or {},
        columns,
        rows,
        function(column, row, character)
          canvas[row][column] = character ~= "" and painted(screen, character, colour) or canvas[row][column]
        end
      )
      local few = #series.points <= columns / 2 and made.kind == "line" or #series.points == 1
      local every = (few or made.kind == "scatter") and 1 or #made.series > 1 and #series.points // 8 + 1
      for at = every and 1 + (i - 1) % every or math.maxinteger, #series.points, every or 1 do
        local point = series.points[at]
        canvas[cell_of(made.y:place(point[2]), rows)][column_of(point[1])] = painted(screen, marker, colour)
      end
    end
    if made.mark then
      canvas[cell_of(made.y:place(made.mark[2]), rows)][column_of(made.mark[1])] = painted(screen, MARK, COLOURS[4])
    end
    return canvas, columns, column_of
  end)
end

---@param made occlua.Chart
---@param screen occlua.Screen
---@return string[]
local function draw_bars(made, screen)
  local bars, margin, widest = {}, 0, 0
  for i, series in ipairs(made.series) do
    for _, point in ipairs(series.points) do
      local name = made.x:label(point[1]) .. (series.name and " " .. series.name or "")
      local bar = { name = text.clip(name, math.max(8, screen.width // 3)), series = i, point = point }
      bar.label = made.y:label(tonumber(("%.4g"):format(point[2])) --[[@as number]])
      bars[#bars + 1], margin, widest =
        bar, math.max(margin, text.width(bar.name)), math.max(widest, text.width(bar.label))
    end
  end
  table.sort(
    bars,
    function(a, b) return a.point[1] < b.point[1] or a.point[1] == b.point[1] and a.series < b.series end
  )
  local room, lines = math.max(4, screen.width - margin - widest - 3), {}
  local zero = made.y.log and 0 or made.y:place(0)
  for i, bar in ipairs(bars) do
    local tip = made.y:place(bar.point[2])
    local eighths = math.floor(8 * room * math.abs(tip - zero) + 0.5)
    local body = (" "):rep(math.floor(room * math.min(tip, zero)))
      .. ("█"):rep(eighths // 8)
      .. (EIGHTHS[eighths % 8] or "")
    lines[i] = ("%s │%s %s"):format(
      text.pad(bar.name, margin, true),
      painted(screen, body, select(2, style_of(bar.series))),
      bar.label
    )
  end
  return lines
end

---@param screen occlua.Screen
---@param share number
---@return string
local function shade(screen, share)
  return screen.colour and painted(screen, "█", HEAT[cell_of(share, #HEAT)]) or SHADES[cell_of(share, #SHADES)]
end

---@param made occlua.Chart
---@param screen occlua.Screen
---@return string[]
local function draw_heat(made, screen)
  local across, down, value = #made.x.categories, #made.y.categories, made.value --[[@as occlua.Scale]]
  local rows, labels = math.min(down, 3 * screen.height), {}
  local function source(place, shown, count) return math.floor((place - 0.5) * count / shown) + 1 end
  for row = 1, rows do
    labels[row] = text.clip(made.y:label(source(row, rows, down)), 16)
  end
  local lines = framed(made, screen, labels, function(room)
    local columns, canvas = across > room and room or across * math.min(room // across, 7), {}
    local function column_of(x) return math.floor((x - 0.5) * columns / across) + 1 end
    for row = 1, rows do
      canvas[row] = {}
      for column = 1, columns do
        local cell = made.cells[source(row, rows, down)][source(column, columns, across)]
        canvas[row][column] = cell and shade(screen, value:place(cell))
      end
    end
    if made.mark then
      canvas[math.floor((made.mark[2] - 0.5) * rows / down) + 1][column_of(made.mark[1])] = MARK
    end
    return canvas, columns, column_of
  end)
  local entries = {}
  for i = 0, #SHADES - 1 do
    local share = i / (#SHADES - 1)
    entries[i + 1] = shade(screen, share):rep(2)
      .. " "
      .. value:label(tonumber(("%.3g"):format(value:at(share))) --[[@as number]])
  end
  add_legend(lines, screen, entries)
  return lines
end

---@param made occlua.Chart
---@param screen occlua.Screen
---@return string
function terminal.draw(made, screen)
  local lines = (made.kind == "heat" and draw_heat or made.kind == "bars" and draw_bars or draw_points)(made, screen)
  local subject = made.value
      and ("%s by %s (up) and %s (across)"):format(made.value.title, made.y.title, made.x.title)
    or ("%s%s against %s"):format(made.y.title, made.y.log and ", on a log scale," or "", made.x.title)
  table.insert(lines, 1, text.wrap(text.clip(made.title or subject, 4 * screen.width), screen.width))
  local entries = {}
  for i, series in ipairs(made.by and made.kind ~= "bars" and made.series or {}) do
    local marker, colour = style_of(i)
    entries[i] = painted(screen, marker, colour)
      .. " "
      .. text.clip((i == 1 and made.by .. " " or "") .. series.name, screen.width - 4)
  end
  add_legend(lines, screen, entries)
  return table.concat(lines, "\n") .. "\n"
end

return terminal
