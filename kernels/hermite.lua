-- The plan that sweep_regs.lua runs when it is given none.
local occ = require "occlua"

local n, sources, bodies = 1 << 21, 1024, 8
local acceleration, jerk = occ.zeros("f32", 4 * n), occ.zeros("f32", 4 * n)
local position, velocity = occ.random("f32", 4 * n), occ.random("f32", 4 * n)

---@param p table
---@return integer
local function threads(p)
  return math.type(p.block) and p.block or 128
end

return {
  file = "hermite.cu",
  kernel = "hermite",
  defines = function(p) return { BLOCK = threads(p), BODIES = bodies } end,
  launch = function(p) return { block = threads(p), grid = math.ceil(n / (threads(p) * bodies)) } end,
  args = function(p) return { acceleration, jerk, position, velocity, n, sources - sources % threads(p), 0.01 } end,
  check = { reference = { max_registers = 255 }, outputs = { acceleration, jerk }, peak_rtol = 1e-4 },
}
