local h = require "support.helpers"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

local N = 1 << 20
local SOURCE = [[
enum { SLOW, FAST, FAULT, LONG, WRONG, PART, BROKEN, NOT_A_NUMBER, SPOILS_INPUT };
static_assert(MODE != BROKEN, "no such mode");
__device__ void wait(long long cycles) { for (long long start = clock64(); clock64() - start < cycles;) {} }
__global__ void twice(float *y, float *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (MODE == FAULT) y += 1LL << 40;
  if (i == 0) wait(MODE == LONG ? 8000000000 : MODE == SLOW ? 400000 : MODE == FAST ? 100000 : 0);
  if (i < n - (MODE == PART)) y[i] += 2 * x[i] + (MODE == WRONG && i == 77) + (MODE == NOT_A_NUMBER ? nanf("") : 0);
  if (MODE == SPOILS_INPUT) x[i] = 0;
}
__global__ void clear(float *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 0; }
__global__ void simple(int n, const float *x, float *y) { for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i] + x[i]; }
]]

local y, x = occ.zeros("f32", N), occ.random("f32", N, { min = 1, max = 2 })

local function plan(changes)
  return maps.merge({ source = SOURCE, kernel = "twice", launch = { block = 256, grid = N // 256 }, args = { y, x, N },
    check = { reference = { MODE = 0 } }, bytes = 12 * N }, changes)
end

describe("a plan on the GPU", function()
  on_gpu("gives each kind of failure its status, and goes on to the right winner", function()
    local t = occ.tune(plan { over = { MODE = { 2, 3, 4, 5, 6, 7, 8, 0, 1 } } }, { timeout = 1 })
    assert.same({ "crashed", "timed_out", "wrong", "wrong", "compile_error", "wrong", "wrong", "ok", "ok" }, t:column "status")
    h.has(t[1].message, "illegal memory access")
    h.has(t[3].message, "argument 1: 1 of 1048576 elements differ; element 77")
    h.has(t[7].message, "argument 2")
    local best = t:min "time_us"
    assert.equal(1, best.MODE)
    assert.near(12 * N / best.time_us / 1e3, best.gbps, 1e-6)
  end)

  on_gpu("narrows a check to its outputs, within its tolerance", function()
    assert.equal("ok", occ.run(plan { check = { reference = { MODE = 0 }, outputs = { 1 } } }, { MODE = 8 }).status)
    assert.equal("ok", occ.run(plan { check = { reference = { MODE = 0 }, atol = 1.01 } }, { MODE = 4 }).status)
    assert.equal("wrong", occ.run(plan { check = { reference = { MODE = 7 }, atol = 1e30 } }, { MODE = 7 }).status)
  end)

  on_gpu("checks against another kernel with arguments of its own", function()
    local check = { reference = { kernel = "simple", launch = { block = 1024, grid = 1 }, args = { N, x, y } } }
    assert.same({ "ok", "wrong" }, occ.tune(plan { over = { MODE = { 1, 5 } }, check = check }):column "status")
  end)

  on_gpu("checks against expected data, or with a function", function()
    local small = { over = { MODE = { 1, 4 } }, launch = { block = 100, grid = 1 }, args = { occ.zeros("f32", 100), occ.iota("f32", 100), 100 } }
    for _, check in ipairs {
      { expected = { occ.iota("f32", 100, 0, 2) } },
      function(out) return out[1][78] == 154 and #out[2]:read() == 100, "not 154" end,
    } do
      assert.same({ "ok", "wrong" }, occ.tune(plan(maps.merge(small, { check = check }))):column "status")
    end
  end)

  on_gpu("runs steps in turn, and a last one on the host", function()
    local input = occ.data("f32", { 1, 2, 3 })
    local sums = occ.fill("f32", 3, 100)
    local row = occ.run({ source = SOURCE, defines = { MODE = 1 }, launch = { block = 3, grid = 1 },
      steps = { { kernel = "clear", args = { sums } }, { kernel = "twice", args = { sums, input, 3 } },
        { kernel = "twice", args = { sums, input, 3 } } },
      finish = function(out) return out[sums][1] + out[sums][3] end, check = function(_, _, result) return result == 16 end })
    assert.same({ "ok", 16 }, { row.status, row.result })
  end)

  on_gpu("ends when its reference fails, and warns of one that is all zero", function()
    h.refuses("the check's reference fails", occ.run, plan { check = { reference = { MODE = 2 } } }, { MODE = 1 })
    local _, err = h.output [[occlua -e 'local occ = require "occlua" occ.run { source = "__global__ void k(int *) {}",
      launch = { grid = 1, block = 1 }, args = { occ.zeros("i32", 4) }, check = { reference = {} } }']]
    h.has(err, "all zero")
  end)
end)
