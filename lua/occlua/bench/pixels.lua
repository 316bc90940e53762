-- RGBA images of plans: their buffers, and their check against a painter on the host. A plan that uses this has the
-- parameters `width` and `height`. Users copy those plans, so this module's name and functions never change.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"

local pixels = {}

---Red, green and blue, which are cut to 0 to 255.
---@alias occlua.Painter fun(column: integer, row: integer): number, number, number

---@class occlua.PaintedPixel
---@field index integer counted from 0
---@field colours number[] red, green, blue and alpha; one that the painter leaves out is full

local MOST_PIXELS = 1 << 27
local MOST_PAINTED = 4000
local GOLDEN_RATIO = 0.6180339887498949

---A launch doesn't change an image, so each is painted once.
---@type table<function, table<string, occlua.PaintedPixel[]>> by painter and scene
local painted = {}

---@param side any
---@return boolean
local function is_side(side) return math.type(side) == "integer" and side >= 1 end

---@param p { width: integer, height: integer }
---@return occlua.Recipe
function pixels.image(p)
  -- The product is a float, which can't wrap.
  if not is_side(p.width) or not is_side(p.height) or 1.0 * p.width * p.height > MOST_PIXELS then
    problem.raise "width and height: expected whole numbers, and at most 2^27 pixels"
  end
  return recipes.zeros("u32", p.width * p.height)
end

---@param p occlua.Parameters
---@param painter occlua.Painter
---@return occlua.PaintedPixel[] samples
local function paint(p, painter)
  local count = p.width * p.height
  local samples = {}
  for i = 0, math.min(count, MOST_PAINTED) - 1 do
    local index = i
    if count > MOST_PAINTED then
      -- Steps of the golden ratio spread evenly over rows and columns, starting at the last pixel.
      index = count - 1 - math.floor(i * GOLDEN_RATIO % 1 * count)
    end
    samples[i + 1] = { index = index, colours = { painter(index % p.width, index // p.width) } }
  end
  return samples
end

---@param p occlua.Parameters
---@param painter_for fun(p: occlua.Parameters): occlua.Painter
---@param keys string[]
---@return occlua.PaintedPixel[] samples
local function samples_of(p, painter_for, keys)
  local scene = pack.encode(maps.pick(p, lists.concat(keys, { "width", "height" })))
  painted[painter_for] = painted[painter_for] or {}
  local by_scene = painted[painter_for]
  if not by_scene[scene] then
    by_scene[scene] = paint(p, painter_for(p))
  end
  return by_scene[scene]
end

---@param bytes string of the image
---@param sample occlua.PaintedPixel
---@return number levels by which the image is off there, in its worst channel
local function difference(bytes, sample)
  local worst = 0
  for channel = 1, 4 do
    local drawn = bytes:byte(4 * sample.index + channel)
    local expected = math.max(0, math.min(255, sample.colours[channel] or 255))
    worst = math.max(worst, math.abs(drawn - expected))
  end
  return worst
end

---Compares all of a small image, and 4,000 pixels of a large one.
---@param image occlua.RemoteBuffer
---@param p occlua.Parameters with `width` and `height`
---@param painter_for fun(p: occlua.Parameters): occlua.Painter
---@param keys string[] the other parameters that the painter depends on
---@param levels integer by which a colour may be off
---@param strays integer pixels that may be off by more
---@return boolean passes
---@return string? differences if any pixel is off
function pixels.compare(image, p, painter_for, keys, levels, strays)
  local samples = samples_of(p, painter_for, keys)
  local bytes = image:bytes()
  local wrong = lists.filter(samples, function(sample) return difference(bytes, sample) > levels end)
  local differences
  if #wrong > 0 then
    local column, row = wrong[1].index % p.width, wrong[1].index // p.width
    differences = ("%d of %d pixels differ, as at (%d, %d)"):format(#wrong, #samples, column, row)
  end
  return #wrong <= strays, differences
end

return pixels
