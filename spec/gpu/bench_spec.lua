local h = require "support.helpers"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

describe("occlua bench", function()
  on_gpu("passes a sound kernel, and fails one that skips a slice or the odd value of a tree", function()
    h.has(h.output "occlua bench pi-slices --mode test", " 0 failed")
    local source, header = h.read(h.root .. "/kernels/pi_slices.cu"), h.read(h.root .. "/kernels/reduce.cuh")
    for _, broken in ipairs {
      { ["pi_slices.cu"] = source:gsub("i < n;", "i + 1 < n;"), ["reduce.cuh"] = header },
      { ["pi_slices.cu"] = source, ["reduce.cuh"] = header:gsub("count = %(count %+ 1%) / 2", "count /= 2") },
    } do
      local ran = h.shell("occlua bench pi-slices --mode test --set variant=shared --kernels .", h.folder(broken))
      assert.equal(1, ran.status)
      h.has(ran.out, "failed, such as")
    end
  end)

  on_gpu("keeps the threads' order in a reduction that isn't commutative", function()
    local k = occ.compile { source = [[
      #include "reduce.cuh"
      struct Map { unsigned scale, shift; };
      __global__ void k(unsigned *out) {
        __shared__ Map scratch[1024];
        auto then = [](Map f, Map g) { return Map{f.scale * g.scale, f.shift * g.scale + g.shift}; };
        *out = reduce::block_reduce(Map{3, reduce::thread_in_block()}, then, scratch).shift;
      }]] }
    local out <close>, expected = occ.gpu():buffer(occ.zeros("u32", 1)), 0
    k:launch { grid = 1, block = { 11, 7 }, args = { out } }
    for thread = 0, 76 do
      expected = (3 * expected + thread) % (1 << 32)
    end
    assert.equal(expected, out[1])
  end)

  on_gpu("draws the same Mandelbrot image with the tuned kernel, pixel for pixel", function()
    local plan = occ.plan("occlua:kernels/mandelbrot.lua", { check = { reference = { variant = "textbook", block = 256, grid = 1024 } } })
    plan.over.variant, plan.over.block, plan.over.grid, plan.over.limit = { "tuned" }, { 128 }, { 999 }, { 7, 120, 2048 }
    local t = occ.tune(plan, { time = false })
    assert.same({ ok = 18 }, t:counts "status", t:sort("status", "desc")[1].message)
  end)

  on_gpu("saves an image in use mode", function()
    local folder = h.folder()
    h.has(h.output("occlua bench rippling pi-slices --mode use --html r.html", folder), "result: 3.14159265358")
    h.has(h.read(folder .. "/r.html"), "data:image/png", occ.gpu().name)
    assert.equal("\137PNG", h.read(folder .. "/rippling.png"):sub(1, 4))
  end)

  on_gpu("writes the matrices of bruteforce with a row for each grid", function()
    local folder = h.folder()
    h.has(h.output("occlua bench rippling --mode bruteforce --grid 100,200 --block 64:192:64", folder), "Occupancy alone would pick")
    assert.equal("100,100,100\n200,200,200\n", h.read(folder .. "/rippling_dg.csv"))
    assert.equal("64,128,192\n64,128,192\n", h.read(folder .. "/rippling_db.csv"))
    local rates = h.read(folder .. "/rippling_fps.csv"):gmatch "[^,\n]+"
    for row in occ.load(folder .. "/rippling.csv"):rows() do
      assert.equal(("%.0f"):format(1e6 / row.time_us), rates())
    end
  end)
end)
