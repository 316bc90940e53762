-- A plan for each kind of argument, step and check, with the options that it was tuned with.
local occ = require "occlua"

local N = 8
local y, x, between = occ.zeros("f32", N), occ.iota("f32", N), occ.zeros("f32", N)

local function scale(changes)
  local plan = {
    file = "scale.cu",
    kernel = "scale",
    over = { MODE = { 0, 1, 2 }, block = { 32, { 8, 4 } } },
    launch = { grid = 1 },
    args = { y, x, N },
  }
  for key, value in pairs(changes) do
    plan[key] = value
  end
  return plan
end

local limits = { 1.5, "text" }
local function doubled(value) return 2 * value end

return {
  unchecked = { scale {} },
  reference = { scale { check = { reference = { MODE = 0, block = 32 }, outputs = { 1 }, rtol = 1e-6 }, bytes = 8 * N } },
  other_kernel = {
    scale { check = { reference = { kernel = "bounded<64>", launch = { grid = 1, block = 64 } }, peak_rtol = 1e-4 } },
  },
  expected = { scale { check = { expected = { [y] = occ.data("f32", { 0, 2, 4, 6, 8, 10, 12, 14 }) }, atol = 0.5 } } },
  host_check = {
    scale { check = function(out) return out[1][2] == doubled(1) and limits[1] < 2, "not doubled" end },
  },
  finish = {
    scale {
      finish = function(out) return out[1][N] end,
      check = function(_, _, result) return result == 14 end,
      flush_l2 = true,
    },
  },
  steps = {
    scale {
      steps = {
        { args = { between, x, N } },
        { kernel = "bounded<64>", launch = { grid = { 2, 1 }, dynamic_smem = "1K", carveout = 50 }, args = { y, between, N } },
      },
      check = { reference = { MODE = 0, block = 32 } },
    },
  },
  knobs = {
    scale {
      kernel = "bounded<{block}>",
      over = { block = { 64, 128 }, min_blocks = { 0, 2 }, max_registers = { 0, 32 } },
      flags = { "--use_fast_math" },
      defines = { UNUSED = 1.5 },
      compiler = "nvcc",
      check = { reference = { block = 64 } },
    },
  },
  shared_code = {
    scale {
      kernel = "bounded<{block}>",
      over = { block = { 64, 128 } },
      compile_with = { "bounded<64>", "bounded<128>" },
      max_registers = 40,
      check = { reference = { block = 64 } },
    },
  },
  unlaunchable = {
    scale { over = { block = { 32, 2048 }, blocks = { 0, 1 } }, launch = function(p) return { grid = p.blocks } end },
  },
  arguments = {
    scale {
      kernel = "everything",
      over = { block = { 1 } },
      args = {
        occ.zeros("f32", 1),
        occ.fill("i32", 2, 7),
        occ.iota("i16", 2, 1, 3),
        occ.random("f64", 2, { seed = 5 }),
        occ.data("u8", { 9, 8 }),
        occ.struct { { "i32", 3 }, { "ptr", occ.random("f32", 2) } },
        occ.null,
        10,
        0.5,
        true,
        occ.scalar("u32", 6),
      },
      symbols = { offset = occ.data("f32", { 1, 2 }), shift = occ.scalar("i32", 4) },
      check = { expected = { occ.fill("f32", 1, 49.5) } },
    },
  },
  checked_only = { scale { check = { reference = { MODE = 0, block = 32 } } }, { time = false } },
  dry = { scale { check = { reference = { MODE = 0, block = 32 } } }, { dry = true, device = "8.6" } },
  replay = { { replay = occ.table { { X = 1, status = "ok", time_us = 5 }, { X = 2, status = "wrong" } } } },
}
