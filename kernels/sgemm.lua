-- The plan of sgemm.cu: occlua tune kernels/sgemm.lua
local occ, n = require "occlua", 4096
return {
  file = "sgemm.cu",
  kernel = "sgemm",
  over = {
    BX = { 8, 16, 32 },
    BY = { 8, 16, 32 },
    TM = { 4, 8 },
    TN = { 4, 8 },
    BK = { 8, 16, 32 },
    UNROLL = { 2, 8 },
    MINB = { 1, 2 },
  },
  where = function(p) return p.BX * p.BY * p.MINB <= 512 and 4 * p.BK * (p.BY * p.TM + 4 + p.BX * p.TN) <= 49152 end,
  launch = function(p) return { block = { p.BX, p.BY }, grid = { n // (p.BX * p.TN), n // (p.BY * p.TM) } } end,
  args = { occ.zeros("f32", n * n), occ.random("f32", n * n), occ.random("f32", n * n), n },
  check = {
    reference = { BX = 16, BY = 16, TM = 4, TN = 4, BK = 8, UNROLL = 2, MINB = 1 },
    outputs = { 1 },
    rtol = 1e-4,
  },
  flops = 2 * n ^ 3,
}
