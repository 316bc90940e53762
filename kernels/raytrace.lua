-- The plan of raytrace.cu.
local occ = require "occlua"
local pixels = require "occlua.bench.pixels"

---Whole numbers, so that the host and the GPU agree on which pixels a sphere covers.
---@param p table
---@return number[] spheres eight floats for each
local function scene(p)
  assert(p.spheres >= 1 and p.spheres <= 1024, "spheres: expected 1 to 1024")
  local floats, state = {}, 1
  for _ = 1, p.spheres do
    for i, most in ipairs { p.width, p.height, p.height, p.height // 10 + 2, 200, 200, 200, 1 } do
      state = state * 48271 % 2147483647
      floats[#floats + 1] = state % most + (i > 4 and 55 or i == 4 and 2 or 0)
    end
  end
  return floats
end

---@param p table
---@return occlua.Painter
local function painter(p)
  local s = scene(p)
  return function(x, y)
    local nearest, light, seen = -math.huge, 0.0, 0
    for at = 0, #s - 1, 8 do
      local rise = s[at + 4] ^ 2 - (x - s[at + 1]) ^ 2 - (y - s[at + 2]) ^ 2
      if rise > 0 and math.sqrt(rise) + s[at + 3] > nearest then
        nearest, light, seen = math.sqrt(rise) + s[at + 3], math.sqrt(rise) / s[at + 4], at
      end
    end
    return light * s[seen + 5] // 1, light * s[seen + 6] // 1, light * s[seen + 7] // 1
  end
end

return {
  file = "raytrace.cu",
  kernel = function(p) return ("trace<%s>"):format(p.variant:upper()) end,
  over = {
    variant = { "constant", "global", "shared" },
    width = { 1920 },
    height = { 1080 },
    spheres = { 200 },
    block = { 128, 256, 1024 },
    grid = { 1024, 8192 },
  },
  launch = function(p) return { dynamic_smem = p.variant == "shared" and 32 * p.spheres or 0 } end,
  args = function(p) return { pixels.image(p), p.width, p.height, occ.data("f32", scene(p)), p.spheres } end,
  symbols = function(p) return { constant_spheres = p.variant == "constant" and occ.data("f32", scene(p)) or nil } end,
  -- Where two spheres cut each other, rounding decides which is nearer.
  check = function(out, p) return pixels.compare(out[1], p, painter, { "spheres" }, 1, 1) end,
  flops = function(p) return 7 * p.width * p.height * p.spheres end,
}
