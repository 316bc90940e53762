-- The plan of mandelbrot.cu.
local occ = require "occlua"
local pixels = require "occlua.bench.pixels"

local C_TYPES = { f16 = "__half", f32 = "float", f64 = "double" }
local VIEWS = { whole = "-2.1 0.8 -1.3 1.3", boundary = "-0.7550 -0.7390 0.1300 0.1390" }

---@param p table its `view` is a name, or left, right, bottom and top
---@return number[]
local function view_of(p)
  local edges = {}
  for word in (VIEWS[p.view] or tostring(p.view)):gmatch "[^%s,:]+" do
    edges[#edges + 1] = tonumber(word)
  end
  return #edges == 4 and edges or error("view: expected whole, boundary, or left:right:bottom:top", 0)
end

---@type table<string, fun(x: number): number>
local ROUND = {
  f64 = function(x) return x end,
  f32 = function(x) return (("f"):unpack(("f"):pack(x))) end,
  f16 = function(x) -- adding a large number leaves 11 bits of x
    local large = 1.5 * 2.0 ^ (math.max((("i8"):unpack(("d"):pack(x)) >> 52 & 0x7ff) - 1023, -14) + 42)
    return x + large - large
  end,
}

---@param p table
---@return occlua.Painter
local function painter(p)
  local round, wide, view = ROUND[p.type], ROUND[p.type == "f64" and "f64" or "f32"], view_of(p)
  local across, down = wide(wide(view[2] - view[1]) / p.width), wide(wide(view[3] - view[4]) / p.height)
  return function(column, row)
    local cx, cy = round(wide(column * across + wide(view[1]))), round(wide(row * down + wide(view[4])))
    local x, y, steps = 0.0, 0.0, 0
    while steps < p.limit and round(x * x + round(y * y)) <= 4 do
      x, y, steps = round(x * x + round(cx - y * y)), round(2 * x * y + cy), steps + 1
    end
    if steps == p.limit then
      return 0, 0, 0
    end
    local hue = steps * 1530 // p.limit
    return math.abs(hue - 765) - 255, 510 - math.abs(hue - 510), 510 - math.abs(hue - 1020)
  end
end

local SAMPLES_ACROSS = 64
local FLOPS_IN_STEP, FLOPS_IN_TEST = 7, 3

---@param cx number
---@param cy number
---@return boolean whether the point is in the main cardioid or the large bulb
local function is_inside(cx, cy)
  local x = cx - 0.25
  local q = x * x + cy * cy
  return q * (q + x) < 0.25 * cy * cy or (cx + 1) ^ 2 + cy * cy < 0.0625
end

---@param cx number
---@param cy number
---@param limit integer
---@return integer
local function steps_to_escape(cx, cy, limit)
  local x, y, steps = 0.0, 0.0, 0
  while steps < limit and x * x + y * y <= 4 do
    x, y, steps = x * x - y * y + cx, 2 * x * y + cy, steps + 1
  end
  return steps
end

---The work that a kernel does, estimated from a grid of points. The tuned one takes no step inside the shapes that it
---skips, and but for fp16 it seldom tests.
---@param p table
---@return number
local function flops(p)
  local view, steps = view_of(p), 0
  local is_tuned = p.variant == "tuned"
  for row = 0.5, SAMPLES_ACROSS do
    for column = 0.5, SAMPLES_ACROSS do
      local cx = view[1] + column / SAMPLES_ACROSS * (view[2] - view[1])
      local cy = view[3] + row / SAMPLES_ACROSS * (view[4] - view[3])
      if not (is_tuned and is_inside(cx, cy)) then
        steps = steps + steps_to_escape(cx, cy, p.limit)
      end
    end
  end
  local for_each_step = FLOPS_IN_STEP + FLOPS_IN_TEST
  if is_tuned and p.type ~= "f16" then
    for_each_step = FLOPS_IN_STEP
  end
  return for_each_step * steps / SAMPLES_ACROSS ^ 2 * p.width * p.height
end

return {
  file = "mandelbrot.cu",
  kernel = function(p) return ("%s<%s>"):format(p.variant, C_TYPES[p.type]) end,
  over = {
    variant = { "tuned", "textbook" },
    type = { "f32", "f16", "f64" },
    view = { "whole", "boundary" },
    width = { 3840 },
    height = { 2160 },
    limit = { 120 },
    block = { 128, 256 },
    grid = { 1024, 8192 },
  },
  sizes = { "type", "view", "width", "height", "limit" },
  launch = function(p) return { dynamic_smem = p.variant == "tuned" and 4 * (p.limit + 1) or 0 } end,
  args = function(p)
    assert(p.limit >= 1 and p.limit <= 2048, "limit: expected 1 to 2048")
    return { pixels.image(p), p.width, p.height, occ.struct { { "f64", view_of(p) } }, p.limit }
  end,
  -- Lua has no fused multiply-add, so in double a rare pixel escapes a step apart.
  check = function(out, p)
    return pixels.compare(out[1], p, painter, { "type", "view", "limit" }, 0, p.type == "f64" and 2 or 0)
  end,
  flops = flops,
}
