-- The plan of rippling.cu.
local pixels = require "occlua.bench.pixels"

local FRAMES = 12 -- in one period

---@param p table
---@return occlua.Painter
local function painter(p)
  return function(column, row)
    local radius = 100 * math.sqrt((column - p.width / 2) ^ 2 + (row - p.height / 2) ^ 2) / p.height
    local grey = math.floor(128 + 127 * math.cos(radius - 2 * math.pi * p.frame / FRAMES) / (radius / 10 + 1))
    return grey, grey, grey
  end
end

return {
  file = "rippling.cu",
  kernel = "rippling",
  over = { width = { 3840 }, height = { 2160 }, frame = { 1 }, block = { 128, 256, 1024 }, grid = { 1024, 8192 } },
  args = function(p) return { pixels.image(p), p.width, p.height, 2 * math.pi * p.frame / FRAMES } end,
  check = function(out, p) return pixels.compare(out[1], p, painter, { "frame" }, 1, 0) end,
  bytes = function(p) return 4 * p.width * p.height end,
}
