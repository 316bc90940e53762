-- The colours of pictures. Each reads on a light page and on a dark one.
local palette = {}

palette.SERIES = { "#2f7de1", "#e8820c", "#1fa067", "#d9489b", "#8f6be8", "#12a5b8", "#b39b00", "#7d8794" }
palette.MARK = "#e5484d"

---Red, green and blue at even steps along a heat map's range.
local STOPS = { { 52, 24, 94 }, { 56, 88, 152 }, { 30, 148, 146 }, { 104, 200, 100 }, { 248, 228, 66 } }
local SHADES = 33

---@param share number from 0 at the first stop to 1 at the last
---@return string colour mixed from the two nearest stops
local function shade_at(share)
  local place = share * (#STOPS - 1)
  local stops_before = math.min(math.floor(place), #STOPS - 2)
  local from, to = STOPS[stops_before + 1], STOPS[stops_before + 2]
  local colour = "#"
  for channel = 1, 3 do
    local level = from[channel] + (place - stops_before) * (to[channel] - from[channel])
    colour = colour .. ("%02x"):format(math.floor(level + 0.5))
  end
  return colour
end

---The shades of a heat map, from least to most. They get lighter all the way, so they also read in grey.
---@type string[]
palette.HEAT = {}
for i = 1, SHADES do
  palette.HEAT[i] = shade_at((i - 1) / (SHADES - 1))
end

return palette
