local h = require "support.helpers"
local occ = require "occlua"
local verdicts = require "support.verdicts"

local on_gpu = h.on_gpu(it, pending)

local FILE = h.spec .. "/support/state.cu"
local TILES = 40

describe("a run on a GPU", function()
  verdicts(occ, on_gpu, assert, 1 << 19)

  on_gpu("finds state in a struct's pointer, and in variables that have no plain name", function()
    local done = occ.zeros("i32", TILES)
    local args_of = {
      drain_struct = { occ.struct { { "ptr", done }, { "ptr", occ.zeros("u32", 1) } }, TILES },
      drain_static = { done, TILES },
      drain_unnamed = { done, TILES },
      drain_local = { done, TILES },
    }
    for kernel, args in pairs(args_of) do
      for _, compiler in ipairs { "nvrtc", "nvcc" } do
        local row = occ.run { file = FILE, kernel = kernel, compiler = compiler, launch = { block = 1, grid = 1 }, args = args }
        assert.equal("fresh", row.inputs, kernel)
        assert.near(10 * TILES, row.time_us, TILES, kernel)
      end
    end
  end)

  on_gpu("gives a short kernel the same time with fresh inputs as without", function()
    local plan = { file = FILE, kernel = "thirds", launch = { block = 32, grid = 1 }, args = { occ.zeros("f32", 32), 0 } }
    local in_a_row = occ.run(plan).time_us
    plan.inputs = "fresh"
    assert.near(in_a_row, occ.run(plan).time_us, 0.7)
  end)

  on_gpu("gives every type of float the same random numbers, but for rounding", function()
    local function numbers(type) return occ.gpu():buffer(occ.random(type, 20000, { min = -1, max = 0, seed = 1 })):read() end
    local exact = numbers "f64"
    for _, type in ipairs { "f16", "bf16", "f32" } do
      for i, number in ipairs(numbers(type)) do
        assert(math.abs(number - exact[i]) < 2 ^ -8 and number >= -1 and number < 0, type)
      end
    end
  end)

  on_gpu("sees a clamp that runs past its buffer", function()
    local source = "__global__ void k(float *y) { y[threadIdx.x] = fmaxf(y[threadIdx.x], 0); }"
    assert.equal("wrong", occ.run { source = source, launch = { block = 1024, grid = 1 }, args = { occ.random("f32", 1000) } }.status)
  end)

  on_gpu("adds up a buffer", function()
    for _, type in ipairs { "i8", "u32", "i64", "bf16", "f32", "f64" } do
      local x <close> = occ.gpu():buffer(occ.iota(type, 100))
      assert.same({ 4950, 5 }, { x:sum(), x:sum(3, 2) }, type)
    end
  end)
end)
