-- Which stored rows stand. edits_spec.lua has the same for random edits.
local h = require "support.helpers"
local plans = require "support.stand_in.plans"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local function new_store() return h.folder() .. "/runs.db" end

describe("occlua results", function()
  it("emits no winner that the plan no longer allows", function()
    local folder = h.folder { ["rows.csv"] = "TILE,time_us\n16,3\n32,2\n64,1\n" }
    for _, largest in ipairs { 64, 32 } do
      h.write(folder .. "/plan.lua", ('return { replay = "rows.csv", where = function(p) return p.TILE <= %d end }'):format(largest))
      h.output("occlua tune plan.lua --store runs.db && occlua results runs.db --emit best.h", folder)
      h.has(h.read(folder .. "/best.h"), "#define TILE " .. largest)
    end
  end)
end)

insulate("a stored row", function()
  local occ = stand_in.install(teardown)

  compiling("is timed in full once there is no cutoff, and its first time stays in the store", function()
    local plan, store = plans.waiting(occ, { us = { 2000, 4000 } }), new_store()
    assert.equal(1, occ.tune(plan, { store = store })[2].samples)
    local t = occ.tune(plan, { store = store, cutoff = false })
    assert.same({ { 7, 7 }, { true, false } }, { t:column "samples", t:column "reused" })
    assert.same({ [1] = 1, [7] = 2 }, occ.load(store, { all = true }):counts "samples")
  end)

  compiling("is compiled once the plan's needs are corrected", function()
    local store = new_store()
    local function status_with(smem)
      return occ.tune(plans.waiting(occ, { us = { 2000 } }, { needs = { static_smem = smem } }), { store = store })[1].status
    end
    assert.same({ "unlaunchable", "ok" }, { status_with(400000), status_with(400) })
  end)

  compiling("is checked again, and keeps its time, where the check reads a file", function()
    local store, wanted = new_store(), h.file("wanted", "1")
    local plan = plans.waiting(occ, { us = { 2000, 3000 } }, { check = function(out) return out[1][1] == io.open(wanted):read "n" end })
    occ.tune(plan, { store = store })
    assert.same({ true, true }, occ.tune(plan, { store = store }):column "reused")
    h.write(wanted, "2")
    assert.same({ "wrong" }, occ.tune(plan, { store = store, configurations = { { us = 3000 } } }):column "status")
    assert.same({}, select(2, occ.load(store)).winners)
  end)
end)

describe("a worker that is killed in the finals", function()
  -- It dies at each launch after the search, for as long as a file counts down.
  local TWINS = [[
    local twins = dofile %q
    local wait = twins.wait
    function twins.wait(launch)
      local us = launch.number(2, "f32")
      if us == 2020 then
        io.open("searched", "w"):close()
      end
      local kills = io.open "searched" and us == 2000 and io.open("kills"):read "n" or 0
      if kills > 0 then
        io.open("kills", "w"):write(kills - 1):close()
        os.execute("kill -9 " .. require("occlua.native.system").pid())
      end
      return wait(launch)
    end
    return twins]]

  local function project(kills)
    local folder = h.folder {
      ["plan.lua"] = plans.waiting_file "over = { us = { 2000, 2020 } }",
      ["twins.lua"] = TWINS:format(h.spec .. "/support/stand_in/twins.lua"),
      kills = tostring(kills),
    }
    return function()
      return h.json(stand_in.shell { twins = folder .. "/twins.lua" } .. "occlua tune plan.lua --store runs.db --format json", folder)[1]
    end, folder
  end

  compiling("costs the leader nothing the first time", function()
    local tune, folder = project(1)
    local row = tune()
    assert.same({ "ok", true, "0" }, { row.status, row.winner, h.read(folder .. "/kills") })
  end)

  compiling("leaves a row that the next run measures again", function()
    local tune = project(2)
    assert.equal("crashed", tune().status)
    local row = tune()
    assert.same({ "ok", true }, { row.status, row.winner })
  end)
end)
