-- Counters and energy, over the stand-in GPU. The expected values are those of observing_twins.lua.
local h = require "support.helpers"
local stand_in = require "support.stand_in"
local plans = require "support.stand_in.plans"

local compiling = h.with_compiler(it, pending)
local waiting = plans.waiting
local TWINS = { twins = h.spec .. "/tune/observing_twins.lua" }

local function near(expected, column)
  assert.equal(#expected, #column)
  for i, value in ipairs(expected) do
    assert.near(value, column[i], 1e-9 * value)
  end
end

local function with_file(name, f)
  local path = h.write(os.getenv "STAND_IN_FOLDER" .. "/" .. name, "")
  local ok, result = pcall(f)
  os.remove(path)
  assert(ok, result)
  return result
end

insulate("observing", function()
  local occ = stand_in.install(teardown, TWINS)
  local can_profile = require("occlua.compile.toolkit").cupti() and compiling or pending

  local function setup_of(us)
    return { { kernel = "wait", args = { occ.zeros("i32", 1), us } } }
  end

  can_profile("gives the counters of one run, and the same times", function()
    local over = { us = { 100, 1000, 2000 } }
    local t = occ.tune(waiting(occ, over, { observe = { "counters" } }))
    near({ 0.025, 0.25, 0.5 }, t:column "achieved_occupancy")
    near({ 0.6, 0.6, 0.6 }, t:column "issue_active")
    near({ 0.8, 0.8, 0.8 }, t:column "dram_share")
    assert.same({ 3200, 32000, 64000 }, t:column "local_bytes")
    assert.same(occ.tune(waiting(occ, over)):column "time_us", t:column "time_us")
    assert.is_nil(t[1].energy_mj)
  end)

  can_profile("leaves the setup out of the counters and the energy", function()
    local row = occ.run(waiting(occ, { us = { 1000 } }, { setup = setup_of(500), observe = "counters, energy" }))
    near({ 0.25, 32000, 600, 600 }, { row.achieved_occupancy, row.local_bytes, row.energy_mj, row.power_w })
    assert.is_nil(row.warning)
  end)

  compiling("says that the energy is rough where the setup takes most of it", function()
    local row = occ.run(waiting(occ, { us = { 500 } }, { setup = setup_of(1000) }), {}, { observe = "energy" })
    near({ 50 }, { row.energy_mj })
    h.has(row.warning, "the energy is rough")
  end)

  compiling("ranks by time while it only observes the energy", function()
    local t, summary = occ.tune(waiting(occ, { us = { 1000, 1010, 2000 } }), { observe = { "energy" } })
    near({ 600, 404, 400 }, t:column "energy_mj")
    near({ 600, 400, 200 }, t:column "power_w")
    assert.equal(1000, summary.winners[1].us)
  end)

  for name, objective in pairs { name = "energy_mj", ["function"] = function(row) return row.energy_mj end } do
    compiling("holds finals of energy, with the objective as a " .. name, function()
      local plan = waiting(occ, { us = { 1000, 1504, 2000, 2010 } }, { objective = objective, observe = "energy" })
      assert.equal(1504, select(2, occ.tune(plan, { finals = false })).winners[1].us)
      local t, summary = occ.tune(plan)
      assert.equal(2000, summary.winners[1].us)
      near({ 600, 1.504 * 299, 400, 402 }, t:column "objective")
      assert.same({ [4] = true }, t:column "tie")
      assert.same({ [2] = 0, [3] = 0, [4] = 0 }, t:column "energy_spread")
    end)
  end

  compiling("keeps the finals of energy in a store, and not for a run that ranks by time", function()
    local options = { store = h.folder() .. "/s.db", objective = "energy_mj" }
    local plan = waiting(occ, { us = { 1000, 1010, 2000, 2010 } }, { observe = "energy" })
    occ.tune(plan, options)
    local t, summary
    assert.same({}, stand_in.launches(function() t, summary = occ.tune(plan, options) end))
    assert.same({ 2000, true }, { summary.winners[1].us, t[4].tie })
    assert.equal(2000, occ.load(options.store):where { winner = true }[1].us)
    t, summary = occ.tune(plan, { store = options.store })
    assert.same({ 1000, {} }, { summary.winners[1].us, t:distinct "objective" })
  end)

  can_profile("gives the times where profiling is denied, and the counters once it is allowed", function()
    local plan, options = waiting(occ, { us = { 1000, 2000 } }), { observe = "counters", store = h.folder() .. "/s.db" }
    local t = with_file("denied", function() return occ.tune(plan, options) end)
    assert.same({ { 1000, 2000 }, { ok = 2 } }, { t:column "time_us", (t:counts "status") })
    assert.is_nil(t[1].achieved_occupancy)
    h.has(t[1].warning, "there are no counters", "NVreg_RestrictProfilingToAdminUsers=0")
    t = occ.tune(plan, options)
    near({ 0.25, 0.5 }, t:column "achieved_occupancy")
    assert.is_nil(t[1].warning)
  end)

  compiling("doesn't rank by time in silence where the objective is an energy that can't be read", function()
    with_file("unmetered", function()
      local plan = waiting(occ, { us = { 1000 } })
      local row = occ.run(plan, {}, { observe = "energy" })
      assert.equal(1000, row.time_us)
      h.has(row.warning, "there is no energy: NVML")
      h.refuses("the objective is energy_mj, but there is no energy", occ.tune, plan, { objective = "energy_mj" })
    end)
  end)

  compiling("refuses an observer or an objective that it doesn't know", function()
    h.refuses('expected one of counters, energy, got "counter"', occ.tune, waiting(occ, { us = { 1 } }, { observe = "counter" }))
    h.refuses("energy_mj", occ.tune, waiting(occ, { us = { 1 } }), { objective = "energy" })
  end)

  can_profile("takes both from the command line", function()
    local path = h.write(h.folder() .. "/plan.lua", plans.waiting_file "over = { us = { 1000, 2000 } }, baseline = { us = 1000 }")
    local output = h.output(stand_in.shell(TWINS) .. "occlua tune --observe counters --objective energy_mj " .. h.quote(path) .. " 2>&1")
    h.has(output, "us=2000: 400 mJ, against the baseline's (us=1000: 600 mJ)")
    h.has(output, "achieved_occupancy")
  end)
end)
