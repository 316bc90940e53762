-- The colours of pictures. Each reads on a light page and on a dark one.
local palette = {}

palette.SERIES = { "#2f7de1", "#e8820c", "#1fa067", "#d9489b", "#8f6be8", "#12a5b8", "#b39b00", "#7d8794" }
palette.MARK = "#e5484d"

local STOPS = { { 52, 24, 94 }, { 56, 88, 152 }, { 30, 148, 146 }, { 104, 200, 100 }, { 248, 228, 66 } }
local SHADES = 33

---The shades of a heat map, from least to most. They get lighter all the way, so they also read in grey.
---@type string[]
palette.HEAT = {}
for i = 1, SHADES do
  local place = (i - 1) / (SHADES - 1) * (#STOPS - 1)
  local stop = math.min(math.floor(place), #STOPS - 2)
  local from, to, colour = STOPS[stop + 1], STOPS[stop + 2], "#"
  for channel = 1, 3 do
    colour = colour .. ("%02x"):format(math.floor(from[channel] + (place - stop) * (to[channel] - from[channel]) + 0.5))
  end
  palette.HEAT[i] = colour
end

return palette
