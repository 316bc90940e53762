-- Counters, energy and resident_blocks on a real card. The source and the chip's own count give the expected values.
local h = require "support.helpers"
local occ = require "occlua"

local on_gpu = h.on_gpu(it, pending)

local THREADS, BLOCK, WORDS = 1 << 22, 256, 64

-- Each thread writes an array in local memory once, and reads one word of it.
local SOURCE = [[
  __global__ void k(float *y, const float *x, int count, int chosen) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float held[64], value = x[i];
    #pragma unroll 1
    for (int j = 0; j < count; j++)
      held[j] = value + j;
    y[i] = held[chosen];
  }]]

local function plan()
  return {
    source = SOURCE,
    kernel = "k",
    launch = { grid = THREADS // BLOCK, block = BLOCK },
    args = { occ.zeros("f32", THREADS), occ.fill("f32", THREADS, 1), WORDS, 3 },
    check = { expected = { occ.fill("f32", THREADS, 4) } },
  }
end

describe("a real card", function()
  on_gpu("counts the local traffic that the source has, and the warps that it is held to", function()
    local t = occ.tune(occ.plan(plan(), { over = { resident_blocks = { 2, 4 } } }), { observe = "counters", finals = false })
    if (t[1].warning or ""):find "there are no counters" then
      return pending(t[1].warning)
    end
    for row in t:rows() do
      assert.is_number(row.local_bytes, row.message or row.warning)
      assert.near(1, row.local_bytes / (4 * (WORDS + 1) * THREADS), 0.02)
      assert.is_true(row.achieved_occupancy <= 1.01 * row.occupancy and row.achieved_occupancy > 0.6 * row.occupancy)
      assert.is_true(row.issue_active > 0 and row.issue_active < 1 and row.dram_share > 0 and row.dram_share < 1)
    end
  end)

  on_gpu("holds an SM to resident_blocks, by its own count", function()
    local kernel = occ.compile { source = SOURCE }
    for _, blocks in ipairs { 1, 3, 7 } do
      assert.equal(blocks, (kernel:residency { block = 64, resident_blocks = blocks }))
    end
  end)

  on_gpu("gives an energy that is its power times its time", function()
    local row = occ.run(plan(), {}, { observe = "energy" })
    assert.is_true(row.power_w > 10 and row.power_w < 2000, row.warning)
    assert.near(1, row.energy_mj / (row.power_w * row.time_us / 1000), 0.15)
  end)
end)
