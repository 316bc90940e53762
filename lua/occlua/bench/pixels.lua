-- RGBA images of plans: their buffers, and their check against a painter on the host.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"

local pixels = {}

---Red, green and blue, which are cut to 0 to 255.
---@alias occlua.Painter fun(column: integer, row: integer): number, number, number

local MOST_PAINTED = 4000

---@type table<function, table<string, number[][]>> by painter and scene; a launch doesn't change an image
local painted = {}

---@param p { width: integer, height: integer }
---@return occlua.Recipe
function pixels.image(p)
  if math.type(p.width) ~= "integer" or math.type(p.height) ~= "integer" or math.min(p.width, p.height) < 1
    or 1.0 * p.width * p.height > 1 << 27 then
    problem.raise "width and height: expected whole numbers, and at most 2^27 pixels"
  end
  return recipes.zeros("u32", p.width * p.height)
end

---@param p table
---@param painter occlua.Painter
---@return number[][] samples each a pixel's index and its colours
local function paint(p, painter)
  local count, samples = p.width * p.height, {}
  for i = 0, math.min(count, MOST_PAINTED) - 1 do
    -- Steps of the golden ratio spread evenly over rows and columns, starting at the last pixel.
    local index = count <= MOST_PAINTED and i or count - 1 - math.floor(i * 0.6180339887498949 % 1 * count)
    samples[i + 1] = { index, painter(index % p.width, index // p.width) }
  end
  return samples
end

---Compares all of a small image, and 4,000 pixels of a large one.
---@param image occlua.RemoteBuffer
---@param p table with `width` and `height`
---@param painter_for fun(p: table): occlua.Painter
---@param keys string[] the other parameters that the painter depends on
---@param levels integer by which a colour may be off
---@param strays integer pixels that may be off by more
---@return boolean
---@return string?
function pixels.compare(image, p, painter_for, keys, levels, strays)
  local scene = pack.encode(maps.pick(p, lists.concat(keys, { "width", "height" })))
  painted[painter_for] = painted[painter_for] or {}
  local samples = painted[painter_for][scene] or paint(p, painter_for(p))
  painted[painter_for][scene] = samples
  local bytes, wrong, first = image:bytes(), 0, nil
  for _, sample in ipairs(samples) do
    local colours, off = { bytes:byte(4 * sample[1] + 1, 4 * sample[1] + 4) }, 0
    for channel = 1, 4 do
      off = math.max(off, math.abs(colours[channel] - math.max(0, math.min(255, sample[channel + 1] or 255))))
    end
    if off > levels then
      wrong, first = wrong + 1, first or sample[1]
    end
  end
  return wrong <= strays,
    first and ("%d of %d pixels differ, as at (%d, %d)"):format(wrong, #samples, first % p.width, first // p.width)
end

return pixels
