-- The timed path, over the stand-in GPU. The expected times and outputs are those of its twins.
local h = require "support.helpers"
local maps = require "occlua.base.maps"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local N = 16
local SLOW, FAST, FAULT, HANG, WRONG, DIES, BROKEN, SPOILS_INPUT, REFUSED = 0, 1, 2, 3, 4, 5, 6, 7, 8

local waiting = require("support.stand_in.plans").waiting

-- A plan whose kernel doubles its input, or fails in the way that MODE says.
local function doubling(occ, modes, changes)
  return maps.merge({
    file = stand_in.kernels(),
    kernel = "twice",
    over = { MODE = modes },
    launch = { grid = 1, block = 32 },
    args = { occ.zeros("f32", N), occ.iota("f32", N, 1), N },
    check = { reference = { MODE = SLOW } },
  }, changes)
end

local function count(launches, test)
  local total = 0
  for _, launch in ipairs(launches) do
    total = total + (test(launch) and 1 or 0)
  end
  return total
end

insulate("tuning on one card", function()
  local occ = stand_in.install(teardown)

  compiling("gives each row its time and its rates, and marks the fastest", function()
    local t, summary = occ.tune(waiting(occ, { us = { 40, 10, 2500 } }, { bytes = 1e6, flops = 5e6 }))
    assert.same({ 40, 10, 2500 }, t:column "time_us")
    assert.same({ 25, 100, 0.4 }, t:column "gbps")
    assert.same({ 125, 500, 2 }, t:column "gflops")
    assert.same({ { [2] = true }, 10, "Stand-in" }, { t:column "winner", summary.winners[1].us, t[1].card })
  end)

  compiling("gives each kind of failure its status, and goes on to the right winner", function()
    local t = occ.tune(doubling(occ, { FAULT, HANG, WRONG, DIES, BROKEN, SPOILS_INPUT, REFUSED, SLOW, FAST }), { timeout = 3 })
    assert.same({ "crashed", "timed_out", "wrong", "crashed", "compile_error", "wrong", "unlaunchable", "ok", "ok" }, t:column "status")
    h.has(t[1].message, "illegal memory access")
    h.has(t[2].message, "no end within 3 s")
    h.has(t[3].message, "argument 1: 1 of 16 elements differ; element 5, counted from 0, is 13 and should be 12")
    h.has(t[4].message, "the GPU worker died of signal 9")
    h.has(t[6].message, "argument 2")
    assert.same({ { [8] = 4000, [9] = 2000 }, { [9] = true } }, { t:column "time_us", t:column "winner" })
  end)

  compiling("takes a status from an error's name, whatever its text says", function()
    local plan = doubling(occ, { FAST })
    plan.args[1] = occ.zeros("f32", 1 << 40)
    plan.check = function() return true end
    local row = occ.run(plan)
    assert.equal("unlaunchable", row.status)
    h.has(row.message, "cudaErrorMemoryAllocation")
    assert.equal("crashed", occ.run(doubling(occ, { 9 })).status) -- a fault whose words name a refusal
  end)

  compiling("checks within a tolerance, against data, or with a function", function()
    local function statuses(check) return occ.tune(doubling(occ, { FAST, WRONG }, { check = check })):column "status" end
    assert.same({ "ok", "ok" }, statuses { reference = { MODE = SLOW }, atol = 1 })
    assert.same({ "ok", "wrong" }, statuses { expected = { occ.iota("f32", N, 2, 2) } })
    assert.same({ "ok", "wrong" }, statuses(function(out) return out[1][6] == 12 and #out[2]:read() == N end))
    assert.same({ "wrong", "wrong" }, statuses(function() error "no" end))
  end)

  compiling("runs steps in turn, and a last one on the host", function()
    local between, y = occ.zeros("f32", 3), occ.zeros("f32", 3)
    local row = occ.run(doubling(occ, { FAST }, {
      steps = { { args = { between, occ.data("f32", { 1, 2, 3 }), 3 } }, { args = { y, between, 3 } } },
      finish = function(out) return out[y][1] + out[y][3] end,
      check = function(_, _, result) return result == 16 end,
    }))
    assert.same({ "ok", 16, 4000 }, { row.status, row.result, row.time_us })
  end)

  compiling("ends when a reference that all rows share fails", function()
    h.refuses("the check's reference fails", occ.run, doubling(occ, { FAST }, { check = { reference = { MODE = FAULT } } }))
  end)

  compiling("only checks when told not to time", function()
    local t
    local launches = stand_in.launches(function() t = occ.tune(doubling(occ, { FAST, WRONG }), { time = false }) end)
    assert.same({ { "ok", "wrong" }, {} }, { t:column "status", t:column "time_us" })
    assert.is_true(count(launches, function(launch) return launch.us == 2000 end) <= 2)
  end)

  compiling("gives a clear loser one sample, and all of them with no cutoff", function()
    local plan = waiting(occ, { us = { 2000, 2150, 4000 } })
    assert.same({ 7, 3, 1 }, occ.tune(plan, { finals = false }):column "samples")
    assert.same({ 7, 7, 7 }, occ.tune(plan, { finals = false, cutoff = false }):column "samples")
  end)

  compiling("times the leaders again in turn, and reports a tie", function()
    local t
    local launches = stand_in.launches(function() t = occ.tune(waiting(occ, { us = { 2000, 2001, 2060, 4000 } })) end)
    assert.same({ { 9, 9, 9, 1 }, { true }, { [2] = true } }, { t:column "samples", t:column "winner", t:column "tie" })
    local turns = 0
    for i = 2, #launches do
      turns = turns + (launches[i].us == 2060 and launches[i - 1].us ~= 2060 and 1 or 0)
    end
    assert.is_true(turns >= 9)
  end)

  compiling("lets the finals overturn a first time that was luck", function()
    local plan = waiting(occ, { us = { 2000, 2040 }, block = { 7 } }) -- see twins.lua
    assert.same({ 2000, 1989 }, occ.tune(plan, { finals = false }):column "time_us")
    local t = occ.tune(plan)
    assert.same({ { 2000, 2040 }, { true } }, { t:column "time_us", t:column "winner" })
  end)

  compiling("times identical code with an identical launch once", function()
    local function launches_for(over) return #stand_in.launches(function() occ.tune(waiting(occ, over), { finals = false }) end) end
    assert.equal(launches_for { us = { 2000 } }, launches_for { us = { 2000 }, UNUSED = { 1, 2, 3 } })
  end)

  compiling("resumes from its store with the same times and winner, finals included", function()
    local plan, store = waiting(occ, { us = { 2000, 2040, 3000 }, block = { 7 } }), h.folder() .. "/runs.db"
    local first, second = occ.tune(plan, { store = store }), occ.tune(plan, { store = store })
    assert.same({ first:column "time_us", { true }, { [true] = 3 } }, { second:column "time_us", second:column "winner", second:counts "reused" })
    local loaded = occ.load(store):sort "us"
    assert.same({ first:column "time_us", { true } }, { loaded:column "time_us", loaded:column "winner" })
    assert.same({}, stand_in.launches(function() occ.tune(plan, { store = store }) end))
  end)

  compiling("tries a stored failure again if it was the machine's, or if there is more time now", function()
    local plan, store = doubling(occ, { FAULT, HANG, DIES }), h.folder() .. "/runs.db"
    occ.tune(plan, { store = store, timeout = 2 })
    assert.same({ true, true, false }, occ.tune(plan, { store = store, timeout = 2 }):column "reused")
    assert.same({ true, false, false }, occ.tune(plan, { store = store, timeout = 2.5 }):column "reused")
  end)

  compiling("keeps parameters apart from its own bookkeeping", function()
    local store, names = h.folder() .. "/runs.db", { run = { 7 }, timeout = { 8 }, final = { 9 }, transient = { 10 }, us = { 50, 51 } }
    for _, t in ipairs { occ.tune(waiting(occ, names), { store = store }), occ.load(store), (occ.load(store, { all = true })) } do
      assert.same({ 7, 8, 9, 10, "ok" }, { t[1].run, t[1].timeout, t[1].final, t[1].transient, t[1].status })
    end
  end)

  compiling("times a kernel from a script by the same path", function()
    local done = occ.gpu():buffer(occ.zeros("i32", 1))
    local kernel = occ.compile { file = stand_in.kernels(), kernel = "wait" }
    kernel:launch { grid = 1, block = 1, args = { done, 5 } }
    assert.equal(1, done[1])
    local timing = kernel:time { grid = 1, block = 1, args = { done, 10 } }
    assert.same({ 10, 100, 7 }, { timing.time_us, timing.runs, timing.samples })
    assert.equal(1, kernel:time { grid = 1, block = 1, args = { done, 10 }, flush_l2 = true }.runs)
  end)
end)

insulate("tuning on three cards of two models", function()
  local occ = stand_in.install(teardown, { cards = { "Quick", "Quick", "Slow" } })
  local times = occ.range(1000, 2900, 100)

  compiling("measures every row once for each model, and gives each its own winner", function()
    local checks = 0
    local plan = waiting(occ, { us = times }, { check = function(out)
      checks = checks + 1
      return out[1][1] == 1
    end })
    local t, summary
    local launches = stand_in.launches(function() t, summary = occ.tune(plan, { gpus = "all" }) end)
    assert.same({ { Quick = 20, Slow = 20 }, 40 }, { t:counts "card", checks })
    assert.same(times, t:where { card = "Quick" }:column "time_us")
    assert.same({ 1000, 2900, 4200 }, { summary.winners[1].us, summary.winners[2].us, summary.winners[2].time_us })
    for card = 0, 2 do
      assert.is_true(count(launches, function(launch) return launch.card == card end) > 0, card)
    end
  end)

  compiling("reuses a row only on its own model", function()
    local plan, store = waiting(occ, { us = { 1000, 2000 } }), h.folder() .. "/runs.db"
    occ.tune(plan, { gpus = 0, store = store })
    assert.same({ true, true, false, false }, occ.tune(plan, { gpus = "1,2", store = store }):column "reused")
    assert.equal(2, #select(2, occ.load(store)).winners)
  end)
end)

describe("over the stand-in GPU,", function()
  local PLAN = [[
    local occ = require "occlua"
    return { file = %q, kernel = "twice", over = { MODE = { 0, 1, 4 } }, launch = { grid = 1, block = 32 },
      args = { occ.zeros("f32", 16), occ.iota("f32", 16), 16 }, check = { reference = { MODE = 0 } } }]]

  compiling("occlua tune states the gain over the reference, and results agrees", function()
    local folder = h.folder { ["plan.lua"] = PLAN:format(stand_in.kernels()) }
    local out = h.output(stand_in.shell() .. "occlua tune plan.lua --store runs.db", folder)
    h.has(out, "MODE=1: 2 ms, 2.00 times as fast as the reference (4 ms).", "1 wrong, such as MODE=4")
    h.has(h.output("occlua results runs.db", folder), "MODE=1: 2 ms.")
  end)

  compiling("sweep_regs.lua recommends the cap that was fastest", function()
    local plan = ('return { file = %q, kernel = "hungry", launch = { grid = 1, block = 32 }, args = { require("occlua").iota("f32", 64) } }')
    local folder = h.folder { ["plan.lua"] = plan:format(stand_in.kernels()) }
    local out = h.output(stand_in.shell() .. "occlua sweep_regs.lua plan.lua", folder)
    h.has(out, "checked and timed", "Use -maxrregcount=40: 2.00 times as fast as written.\nIt has 40 registers")
  end)
end)
