-- A launch of look_up with a grid of 1 and blocks of 32, which took 1 ms on Stand-in. It is from: ./app hungry
-- variables variables variables
return {
  capture = ".",
  over = { max_registers = { 0, 24, 32, 40, 255 } }, -- 0 is the shipped code
  baseline = { max_registers = 0 },

  -- To search defines and block sizes with these same arguments, name the source, and say what to vary:
  -- file = "../my.cu", over = { block = { 128, 256 }, UNROLL = { 1, 4 } },
  -- launch = function(p) return { grid = math.ceil(32 / p.block) } end,
  -- check = { rtol = 1e-5 }, -- if variants may round differently
}
