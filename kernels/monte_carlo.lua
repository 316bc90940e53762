-- The plan of monte_carlo.cu.
local occ = require "occlua"

return {
  file = "monte_carlo.cu",
  over = { size = { 1 << 28 }, seed = { 1 }, block = { 128, 256, 1024 }, grid = { 256, 1024 } },
  steps = function(p)
    local counts = occ.fill("i64", 2, -1)
    return {
      { kernel = "clear", grid = 1, block = 1, args = { counts } },
      { kernel = "throw_darts", dynamic_smem = 8 * p.block, args = { counts, p.size, p.seed } },
    }
  end,
  finish = function(out) return 4 * out[1][1] / out[1][2] end,
  check = function(out, p, estimate)
    local deviation = math.sqrt(math.pi * (4 - math.pi) / p.size)
    return out[1][2] == p.size and math.abs(estimate - math.pi) <= 5 * deviation,
      ("%d darts give %.6f"):format(out[1][2], estimate)
  end,
  flops = function(p) return 3 * p.size end,
}
