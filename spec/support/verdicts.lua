-- Specs of kernels with state, stray writes and mixed types, which hold on the stand-in GPU and on a real one alike.
-- Each expected time is that of a twin plan with no state, or follows from the 10 µs that a tile takes.
local h = require "support.helpers"
local maps = require "occlua.base.maps"

local TILES, N = 40, 16

-- `it` is busted's, or one that skips. `threads` is how many sort at once.
return function(occ, it, assert, threads)
  local FILE = h.spec .. "/support/state.cu"

  local function assert_tiles(count, time_us) assert.near(10 * count, time_us, count) end

  local function sorting(out, input)
    local block = math.min(threads, 256)
    return {
      file = FILE, kernel = "sort", over = { NETWORK = { 0, 1 } }, launch = { block = block, grid = threads // block },
      args = { out, input, threads }, check = { reference = { NETWORK = 1 } },
    }
  end

  local function draining(changes)
    return maps.merge({
      file = FILE, kernel = "drain", launch = { block = 1, grid = 1 },
      args = { occ.zeros("i32", TILES), TILES, occ.zeros("u32", 1) },
      check = { expected = { occ.fill("i32", TILES, 1) }, outputs = { 1 } },
    }, changes)
  end

  it("times a sort in place as it times one that leaves its input alone", function()
    local x = occ.random("f32", 32 * threads)
    local in_place, apart = occ.tune(sorting(x, x), { cutoff = false }), occ.tune(sorting(occ.zeros("f32", 32 * threads), x), { cutoff = false })
    assert.same({ { [2] = true }, { "fresh", "fresh" } }, { in_place:column "winner", in_place:column "inputs" })
    assert.equal("reused", apart[2].inputs)
    assert.near(1, in_place[2].time_us / apart[2].time_us, 0.05)
    assert.is_true(in_place[1].time_us > 3 * in_place[2].time_us)
  end)

  it("refills a queue for the samples and for the finals, and not when told to reuse it", function()
    local t = occ.tune(draining { over = { dynamic_smem = { 0, 8 } } })
    assert.same({ { 9, 9 }, { "fresh", "fresh" } }, { t:column "samples", t:column "inputs" })
    assert_tiles(TILES, t[1].time_us)
    assert_tiles(TILES, t[2].time_us)
    local drained = occ.run(draining { inputs = "reused" })
    assert.same({ "reused", true }, { drained.inputs, drained.time_us < 10 })
  end)

  it("restores a __device__ variable", function()
    local row = occ.run(draining { kernel = "drain_variable", args = { occ.zeros("i32", TILES), TILES } })
    assert.equal("fresh", row.inputs)
    assert_tiles(TILES, row.time_us)
  end)

  it("restores a small state in a large buffer", function()
    local row = occ.run(draining { args = { occ.zeros("i32", TILES), TILES, occ.zeros("u32", 1 << 16) } })
    assert_tiles(TILES, row.time_us)
  end)

  it("compares a variable that the check names, and warns of one that it doesn't", function()
    local taken = occ.zeros("u32", 1)
    local function row_with(check)
      local args = function(p) return { occ.zeros("i32", TILES), p.tiles } end
      check.reference = { tiles = TILES }
      return occ.run(draining { kernel = "drain_variable", over = { tiles = { 3 } }, args = args, symbols = { taken = taken }, check = check })
    end
    h.has(row_with { outputs = { taken } }.message, "the variable taken: 1 of 1 elements differ")
    h.has(row_with { atol = 1, outputs = { 1 } }.warning, "the variable taken differs from the reference's, and isn't checked")
    assert.same({ "ok" }, { row_with { atol = 1, scratch = { taken } }.status, row_with { atol = 1, scratch = { taken } }.warning })
  end)

  it("restores nothing where an earlier step overwrites the state, unless told to", function()
    local done, next_tile = occ.zeros("i32", TILES), occ.zeros("u32", 1)
    local plan = draining { steps = { { kernel = "start_at", args = { next_tile, 0 } }, { args = { done, TILES, next_tile } } } }
    plan.args = nil
    assert.equal("reused", occ.run(plan).inputs)
    assert.equal("fresh", occ.run(maps.merge(plan, { inputs = "fresh" })).inputs)
  end)

  it("runs a setup before every run, outside the time", function()
    local done, next_tile, other = occ.zeros("i32", TILES), occ.fill("u32", 1, TILES), occ.zeros("u32", 1)
    local row = occ.run(draining {
      args = { done, TILES, next_tile },
      setup = {
        { kernel = "start_at", args = { other, 0 } },
        { kernel = "drain", args = { occ.zeros("i32", 100), 100, other } },
        { kernel = "start_at", args = { next_tile, 0 } },
      },
    })
    assert.same({ "ok", "reused" }, { row.status, row.inputs })
    assert_tiles(TILES, row.time_us)
  end)

  it("restores a script's buffers for k:time when asked", function()
    local kernel = occ.compile { file = FILE, kernel = "drain" }
    local launch = { block = 1, grid = 1, args = { occ.zeros("i32", TILES), TILES, occ.zeros("u32", 1) }, inputs = "auto" }
    local timing = kernel:time(launch)
    assert.equal("fresh", timing.inputs)
    assert_tiles(TILES, timing.time_us)
  end)

  local function scaling(over, check)
    return {
      file = FILE, kernel = "scale", launch = { block = 1, grid = 1 },
      over = maps.merge({ at_out = { 0 }, at_in = { 0 }, at_spare = { 0 } }, over),
      args = function(p) return { occ.zeros("f32", N), occ.iota("f32", N, 100), occ.zeros("f32", N), N, p.at_out, p.at_in, p.at_spare } end,
      check = maps.merge({ reference = { at_out = 0, at_in = 0, at_spare = 0 }, outputs = { 1 } }, check),
    }
  end

  it("calls a write just outside a buffer wrong, names the argument and the offset, and goes on unharmed", function()
    local t = occ.tune(scaling { at_out = { N, N + 1000, -1, 0 } })
    assert.same({ { "wrong", "wrong", "wrong", "ok" }, { [4] = true } }, { t:column "status", t:column "winner" })
    h.has(t[1].message, "argument 1: 1 element was written past its end, the first at offset 16")
    h.has(t[2].message, "offset 1016")
    h.has(t[3].message, "argument 1: 1 element was written before its start, the first at offset -1")
    local unchecked = scaling { at_spare = { N } }
    unchecked.check = nil
    h.has(occ.run(unchecked).message, "argument 3", "offset 16")
  end)

  it("calls a write to a const buffer wrong", function()
    local t = occ.tune(scaling { at_in = { 3, 0 } })
    assert.same({ "wrong", "ok" }, t:column "status")
    h.has(t[1].message, "argument 2 was changed", "const", "offset 3")
  end)

  it("warns of a write to a buffer that the reference leaves alone, until the plan names its scratch", function()
    local function row_with(check) return occ.run(scaling({ at_spare = { 5 } }, check)) end
    local row = row_with {}
    assert.equal("ok", row.status)
    h.has(row.warning, "argument 3 was changed", "offset 5")
    assert.same({ "ok" }, { row_with { scratch = { 3 } }.status, row_with { scratch = { 3 } }.warning })
    assert.equal("wrong", row_with { scratch = {} }.status)
  end)

  it("compares types that differ as numbers, at the coarser one's tolerance", function()
    local function statuses(kernel, type, reference, reference_type)
      return occ.tune {
        file = FILE, kernel = kernel, over = { error = { 0, 0.001, 0.1 } }, launch = { block = 32, grid = 1 },
        args = function(p) return { occ.zeros(type, 32), p.error } end,
        check = { reference = { kernel = reference, args = { occ.zeros(reference_type, 32), 0 } } },
      }:column "status"
    end
    assert.same({ "ok", "ok", "wrong" }, statuses("rough_thirds", "bf16", "thirds", "f32"))
    assert.same({ "ok", "ok", "wrong" }, statuses("thirds", "f32", "rough_thirds", "bf16"))
    assert.same({ "ok", "wrong", "wrong" }, statuses("thirds", "f32", "thirds", "f32"))
  end)
end
