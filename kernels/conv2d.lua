-- The plan of conv2d.cu: occlua tune kernels/conv2d.lua
local occ, w, h = require "occlua", 4096, 4096
return {
  file = "conv2d.cu", kernel = "conv2d",
  over = { BX = { 16, 32, 64, 128 }, BY = { 1, 2, 4, 8, 16 }, TX = { 1, 2, 4 }, TY = { 1, 2, 4, 8 }, STAGE = { 0, 1 } },
  where = function(p)
    return p.BX * p.BY >= 64 and p.BX * p.BY <= 512 and p.STAGE * 4 * (p.BX * p.TX + 6) * (p.BY * p.TY + 6) <= 49152
  end,
  launch = function(p) return { block = { p.BX, p.BY }, grid = { w // (p.BX * p.TX), h // (p.BY * p.TY) } } end,
  args = { occ.zeros("f32", w * h), occ.random("f32", (w + 6) * (h + 6)), occ.random("f32", 49), w, h },
  check = { reference = { BX = 32, BY = 8, TX = 1, TY = 1, STAGE = 0 }, outputs = { 1 }, rtol = 1e-4 },
  flops = 98 * w * h,
}
