local h = require "support.helpers"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local TWINS = { twins = h.spec .. "/bench/twins.lua" }
local FULL_GRID = 132 * 8 -- the stand-in's SMs, each with eight blocks of 256

insulate("a benchmark on the stand-in GPU", function()
  local occ = stand_in.install(teardown, TWINS)
  local TINY = { width = 2, height = 2 }

  compiling("is used once for each frame, and gives an animation for each size", function()
    local t, outcome = occ.bench("rippling", { mode = "use", set = { width = { 2, 3 }, height = 2, frame = { 1, 2, 3 } } })
    assert.same({ { pass = 6 }, { [FULL_GRID] = 6 }, {} }, { t:counts "status", t:counts "grid", t:counts "time_us" })
    for i, width in ipairs { 2, 3 } do
      local png = outcome.files[("rippling-%d.png"):format(i)]
      assert.same({ width, 3 }, { (">I4"):unpack(png, 17), select(2, png:gsub("fcTL", "")) })
    end
  end)

  compiling("is tested with each block, on a full grid and on one block, and with one thread", function()
    local t = occ.bench("rippling", { mode = "test", set = { width = 2, height = 2, frame = 1 } })
    assert.same({ 1, 2, 3, 4, 8, 16, 32, 33, 64, 100, 128, 256, 512, 1000, 1024 }, t:distinct "block")
    assert.same({ 132 * 32, 1 }, t:where { status = "fail", block = 33 }:column "grid")
    assert.same({ pass = 28, fail = 2 }, t:counts "status")
    h.has(t:sort "status"[1].message, "1 of 4 pixels differ, as at (0, 0)")
  end)

  compiling("is timed, and set against the peak", function()
    local t, outcome = occ.bench("rippling", { set = TINY, grid = 200, block = 128 })
    assert.near(100, t[1].runs_per_s, 1e-6)
    assert.near(1, t[1].share_of_peak / (16 / 10e-3 / 3352e9), 1e-9) -- 16 bytes in 10 ms, of what NVIDIA states for an H100
    h.has(outcome.notes[1], "3,352 GB/s")
  end)

  compiling("is swept by grid and block, and names the best beside the choice by occupancy", function()
    local _, outcome = occ.bench("rippling", { mode = "bruteforce", set = TINY, grid = { 100, 200 }, block = { 33, 128, 2048 } })
    assert.equal("100,100,100\n200,200,200\n", outcome.files["rippling_dg.csv"])
    assert.equal("33,128,2048\n33,128,2048\n", outcome.files["rippling_db.csv"])
    assert.equal("0,91,0\n0,100,0\n", outcome.files["rippling_fps.csv"])
    assert.same({ fail = 2, pass = 2, skipped = 2 }, outcome.rows:counts "status")
    assert.equal("Best: a grid of 200 and a block of 128, 10 ms. Occupancy alone would pick a grid of 264 and a block of 1024, 19.6 ms "
      .. "(1.96 times that).", outcome.notes[1])
  end)

  it("is refused where the parameters leave no variant, or several for a sweep", function()
    h.refuses("no variant has that combination", occ.bench, "reduce", { mode = "bruteforce", set = { op = "max" } })
    h.refuses("one variant at a time", occ.bench, "rippling", { mode = "bruteforce", set = { frame = { 1, 2 } } })
  end)
end)

insulate("a benchmark's entry", function()
  local occ = stand_in.install(teardown, TWINS)
  function occ.tune(_, options)
    local rows = {}
    for i, p in ipairs(options.configurations) do
      rows[i] = { status = "ok", grid = p.grid, block = p.block, blocks_per_sm = 1, time_us = 1, finish_us = 3, gflops = 5 }
    end
    return occ.table(rows)
  end

  local function column(name, benchmark, options) return occ.bench(benchmark, options):column(name) end

  it("says which parameters name a variant", function()
    assert.same({ "index i32", "index lock i32" }, column("variant", "reduce", { set = { variant = "index", type = "i32" } }))
    local set = { algorithm = "direct", items = 4, tile = "guarded", together = true }
    assert.same({ "direct items=4 guarded int" }, column("variant", "block-load-store", { set = set }))
  end)

  it("says which parameters take any word", function()
    local set = { variant = "tuned", type = "f32", view = "0:1:0:1" }
    assert.same({ "tuned f32 0:1:0:1" }, column("variant", "mandelbrot", { set = set }))
    h.refuses("expected one of f32, f16, f64", occ.bench, "mandelbrot", { set = { type = "f8" } })
  end)

  it("says which variants work on the host", function()
    assert.same({ 1e6, 250000 }, column("runs_per_s", "pi-slices", { set = { variant = { "tree", "host" }, type = "f32" } }))
  end)

  it("says which variants are tested with one block", function()
    local t = occ.bench("block-load-store", { mode = "test", set = { algorithm = "direct", items = 1, type = "int", access = "pointer" } })
    assert.same({ ["direct items=1 size=0 guarded int"] = 5 }, t:where { grid = 1 }:counts "variant")
  end)
end)

describe("occlua bench, on the stand-in GPU,", function()
  compiling("saves its files and its report, and exits with 1 on a failure", function()
    local folder = h.folder()
    local line = "occlua bench rippling --mode use --set width=2 --set height=2 --set frame=1 --block 32,33 --output out --html r.html"
    local ran = h.shell(stand_in.shell(TWINS) .. line, folder)
    assert.equal(1, ran.status)
    h.has(ran.out, "rippling on Stand-in: 1 passed, 1 failed, 0 skipped", "1 failed, such as block=33", "Wrote out/rippling-1.png")
    assert.equal("\137PNG", h.read(folder .. "/out/rippling-1.png"):sub(1, 4))
    h.has(h.read(folder .. "/r.html"), "rippling: one run", "data:image/png")
  end)
end)
