local h = require "support.helpers"
local stand_in = require "support.stand_in"
local verdicts = require "support.verdicts"

local compiling = h.with_compiler(it, pending)

local TWINS = { twins = h.spec .. "/support/stand_in/state_twins.lua" }

insulate("a run on the stand-in GPU", function()
  local occ = stand_in.install(teardown, TWINS)
  verdicts(occ, compiling, assert, 1)

  compiling("sees a stray write of a later run where inputs are reused", function()
    local plan = { file = h.spec .. "/support/state.cu", kernel = "append", launch = { block = 1, grid = 1 } }
    plan.args = { occ.zeros("i32", 1), occ.zeros("u32", 1) }
    assert.equal("ok", occ.run(plan).status)
    plan.inputs = "reused"
    h.has(occ.run(plan).message, "argument 1", "written past its end")
  end)

  -- Leaves in a store only what the first release wrote, with a time of 1 µs.
  local function as_first_release(path)
    local store <close> = require("occlua.store").open(path, true)
    store:query [[UPDATE rows SET time_us = 1,
      cells = json_set(json_remove(cells, '$.inputs', '$._check', '$._sampling', '$._order', '$._arithmetic'), '$.time_us', 1)]]
    store:query "UPDATE runs SET plan = json_remove(plan, '$.judging')"
  end

  compiling("measures a row of the first release again if it has state, and else reuses it", function()
    local function second_run(kernel, args)
      local plan = { file = h.spec .. "/support/state.cu", kernel = kernel, launch = { block = 1, grid = 1 }, args = args }
      local store = h.folder() .. "/runs.db"
      plan.check = function() return true end
      occ.tune(plan, { store = store })
      as_first_release(store)
      assert.equal(1, occ.load(store)[1].time_us)
      local row = occ.tune(plan, { store = store })[1]
      return { row.reused, row.time_us, occ.load(store)[1].time_us, #occ.load(store, { all = true }) }
    end
    assert.same({ false, 401, 401, 2 }, second_run("drain", { occ.zeros("i32", 40), 40, occ.zeros("u32", 1) }))
    assert.same({ true, 1, 1, 1 }, second_run("thirds", { occ.zeros("f32", 1), 0 }))
  end)
end)

describe("a kernel with state", function()
  local PLAN = [[
    local occ = require "occlua"
    return { file = %q, kernel = "drain", over = { block = { 1 } }, launch = { grid = 1 },
      args = { occ.zeros("i32", 40), 40, occ.zeros("u32", 1) }, check = { reference = { block = 2 }, outputs = { 1 } } }]]

  compiling("gets fresh inputs as a reference, and in sweep_regs.lua", function()
    local folder = h.folder { ["plan.lua"] = PLAN:format(h.spec .. "/support/state.cu") }
    h.has(h.output(stand_in.shell(TWINS) .. "occlua tune plan.lua", folder), "1.00 times as fast as the reference (401 µs)")
    h.has(h.output(stand_in.shell(TWINS) .. "occlua sweep_regs.lua plan.lua", folder), "401")
  end)
end)
