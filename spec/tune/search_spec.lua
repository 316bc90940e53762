local h = require "support.helpers"
local occ = require "occlua"

-- A bowl with ripples, holes that `where` would leave, and failures. Its one optimum is found by looking at every row.
local function landscape(seed)
  math.randomseed(seed)
  local rows, centre = {}, { math.random(8), math.random(8), math.random(8), math.random(4) }
  for point = 0, 8 * 8 * 8 * 4 - 1 do
    local row = { A = point % 8 + 1, B = point // 8 % 8 + 1, C = point // 64 % 8 + 1, D = point // 512 + 1, status = "ok" }
    row.time_us = 100 + 3 * (row.A - centre[1]) ^ 2 + 2 * (row.B - centre[2] + row.D - centre[4]) ^ 2 + 4 * math.abs(row.C - centre[3])
      + 5 * math.abs(row.D - centre[4]) + math.random()
    if math.random(10) == 1 then
      row.status, row.time_us = "compile_error", nil
    end
    rows[#rows + 1] = (row.A + row.B) % 7 ~= 0 and row or nil
  end
  return occ.table(rows, { "A", "B", "C", "D", "status", "time_us" })
end

describe("a search", function()
  local recorded = landscape(1)
  local plan = { replay = recorded, parameters = { "D", "C", "B", "A" } }

  it("gives every recorded row when it is exhaustive, and marks the winner", function()
    local t, about = occ.tune(plan)
    assert.same(recorded:counts "status", t:counts "status")
    assert.same({ "A", "B", "C", "D" }, about.parameters)
    assert.same({ recorded:min "time_us".time_us }, t:where { winner = true }:column "time_us")
  end)

  for _, strategy in ipairs { "exhaustive", "random", "local", "model", "auto" } do
    it("spends exactly its budget on distinct rows, and repeats from a seed, with " .. strategy, function()
      local function run(seed, jobs) return occ.tune(plan, { strategy = strategy, budget = 50, seed = seed, jobs = jobs }) end
      local t, seen = run(3, 1), {}
      assert.equal(50, #t)
      for row in t:rows() do
        local key = table.concat({ row.A, row.B, row.C, row.D }, " ")
        assert.is_nil(seen[key])
        seen[key] = true
        assert.equal(recorded:where { A = row.A, B = row.B, C = row.C, D = row.D }[1].time_us, row.time_us)
      end
      assert.equal(t:format "csv", run(3, 16):format "csv")
      assert.equal(strategy == "exhaustive", t:format "csv" == run(4):format "csv")
    end)

    it("ends with the space when that is smaller than its budget, with " .. strategy, function()
      local small = { replay = recorded:where { A = 1, D = 1 } }
      assert.equal(#small.replay, #occ.tune(small, { strategy = strategy, budget = 1000 }))
      assert.equal(1, #occ.tune({ replay = small.replay:head(1) }, { strategy = strategy, seconds = 60 }))
    end)
  end

  it("does better with a model or a descent than at random", function()
    local losses = { random = 0, ["local"] = 0, auto = 0 }
    for seed = 2, 6 do
      local other = landscape(seed)
      for strategy in pairs(losses) do
        local found = occ.tune({ replay = other }, { strategy = strategy, budget = 80, seed = seed }):min "time_us"
        losses[strategy] = losses[strategy] + found.time_us - other:min "time_us".time_us
      end
    end
    assert.is_true(losses.auto < losses.random / 4 and losses["local"] < losses.random)
  end)

  it("takes the user's own strategy, and stops it at the budget", function()
    local asked = 0
    local t = occ.tune(plan, { budget = 30, strategy = function(search)
      assert.same({ 1, 2, 3, 4 }, search.over.D)
      assert.is_false(search:allows { A = 3, B = 4, C = 1, D = 1 })
      assert.is_nil(search:evaluate { A = 3, B = 4, C = 1, D = 1 })
      while true do
        local p = search:sample()
        assert.equal(search:evaluate(p).score, search:evaluate(p).score)
        asked = asked + #search:evaluate(search:neighbours(p))
      end
    end })
    assert.same({ 30, true }, { #t, asked > 0 })
    h.refuses("isn't made of the values", occ.tune, plan, { strategy = function(search) search:evaluate { A = 99 } end })
  end)

  it("ends a strategy that only repeats itself, and refuses a status that it doesn't know", function()
    assert.equal(1, #occ.tune(plan, { budget = 5, strategy = function(search)
      local p = search:sample()
      while search:evaluate(p) do
        assert(search.spent == 1)
      end
    end }))
    assert.equal("ok", occ.tune { replay = occ.table({ { X = 1, status = "OK", time_us = 1 } }, { "X", "status", "time_us" }) }[1].status)
    h.refuses("row 1: status", occ.tune, { replay = h.file("r.csv", "X,status,time_us\n1,fine,1\n") })
  end)

  it("knows its columns by the headings that people give them", function()
    local t, about = occ.tune { replay = h.file("rows.csv", "X,Status,Time (µs)\n1,ok,5\n2,wrong,1\n") }
    assert.same({ { "X" }, { "ok", "wrong" }, 5 }, { about.parameters, t:column "status", about.winners[1].time_us })
  end)

  it("follows an objective other than time", function()
    local _, about = occ.tune(plan, { objective = function(row) return -row.time_us end })
    assert.equal(recorded:max "time_us".time_us, about.winners[1].time_us)
  end)

  it("samples a billion points with a constraint, and refuses to visit them all", function()
    local huge = { source = "__global__ void k() {}", launch = { block = 32 }, where = function(p) return (p.a + p.b + p.c) % 50 == 0 end,
      over = { a = occ.range(1, 1000), b = occ.range(1, 1000), c = occ.range(1, 1000) },
      objective = function(row) return row.a + row.b + row.c end }
    local t, about = occ.tune(huge, { dry = true, device = "8.6", budget = 40 })
    assert.same({ 40, 40 }, { #t, #t:where(huge.where) })
    assert.is_true(about.compiles <= 1)
    h.refuses("give a budget", occ.tune, huge, { dry = true, device = "8.6" })
  end)

  it("orders any count of points at random, each once", function()
    for _, size in ipairs { 1, 2, 5, 64, 1000 } do
      local order, seen = require("occlua.base.random").new(size):permutation(size), {}
      for i = 0, size - 1 do
        seen[order(i) + 1] = true
      end
      assert.same({ true, size }, { require("occlua.base.lists").is_list(seen), #seen })
    end
  end)
end)

describe("occlua tune", function()
  local folder = h.folder {
    ["plan.lua"] = 'return { replay = "rows.csv", sizes = "n" }',
    ["rows.csv"] = "n;TILE;block;status;time_us\r\n1;8;16x4;ok;5,5\r\n1;16;16x4;ok;4\r\n1;32;16x4;wrong;\r\n2;8;16x4;ok;7\r\n2;16;16x4;ok;9\r\n",
    ["use.c"] = '#define TUNED_N 2\n#include "best.h"\nint sides[] = { TUNED_BLOCK };\n_Static_assert(TILE == 8 && sizeof sides == 8, "");\n',
  }

  it("names a winner for each size, what mattered and what failed, and writes a header that compiles", function()
    h.has(h.output("occlua tune plan.lua --emit best.h && cc -c use.c", folder), "Best for n=1", "TILE=16 block=16x4 n=1: 4 µs", "Best for n=2",
      "What mattered", "1 wrong, such as TILE=32")
    assert.equal(5, #h.json("occlua tune plan.lua --format json", folder))
    assert.same({ 1, 2 }, occ.tune(folder .. "/plan.lua", { budget = 2 }):column "n")
  end)

  it("finds a problem's size among the parameters by itself", function()
    local _, about = occ.tune({ source = "__global__ void k(int *) {}", over = { n = { 8, 16 }, block = { 32, 64 }, other = { 1, 2 } },
      args = function(p) return { occ.zeros("i32", p.n) } end }, { dry = true, device = "8.6" })
    assert.same({ "n" }, about.sizes)
  end)

  it("exits with 1 when no row is sound, and with 2 on a wrong option", function()
    local broken = h.folder { ["plan.lua"] = 'return { source = "__global__ void k() { oops; }" }' }
    assert.equal(1, h.shell("occlua tune plan.lua --dry --device 8.6", broken).status)
    for _, flag in ipairs { "--strategy best", "--budget 0", "--shard 3/2" } do
      assert.equal(2, h.shell("occlua tune plan.lua " .. flag, folder).status)
    end
  end)
end)
