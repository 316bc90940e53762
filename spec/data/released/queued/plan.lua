local occ = require "occlua"
return {
  file = "scale.cu",
  kernel = "scale",
  over = { MODE = { 0, 1, 2 }, block = { 32, 64 } },
  launch = { grid = 1 },
  args = { occ.zeros("f32", 8), occ.data("f32", { 1, 2, 3, 4, 5, 6, 7, 8 }), 8 },
  check = { reference = { MODE = 0, block = 32 } },
}
