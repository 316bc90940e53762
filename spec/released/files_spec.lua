-- Files that a release wrote on an H100. Every later release has to open them whole, so they are never rewritten.
local h = require "support.helpers"
local occ = require "occlua"

local function copy(name) return h.file(name, h.read(h.spec .. "/data/released/" .. name)) end

describe("what users stored", function()
  it("opens with every cell that it had: a store of format 1", function()
    local path, saved = copy "store-1.db", occ.load(copy "store-1.csv")
    local t, about = occ.load(path)
    assert.same({ { ok = 3, wrong = 3, compile_error = 3 }, 100000 }, { t:counts "status", about.winners[1].cycles })
    for i, row in ipairs(saved) do
      for name, cell in pairs(row) do
        assert.equal(cell, t[i][name], name)
      end
    end
    assert.same({ 9, 9 }, { #saved, occ.merge(h.folder() .. "/new.db", path) })
  end)

  for _, name in ipairs { "kernels-1.json", "kernels-1.csv" } do
    it("passes the gate against its own binary, though it lacks the spills: the baseline " .. name, function()
      local baseline, cubin = copy(name), copy "kernels-1.cubin"
      assert.is_nil(occ.inspect(baseline):max "spill_stores")
      assert.is_true(occ.inspect(cubin):max "spill_stores".spill_stores > 0)
      h.has(h.output(("occlua diff %s %s"):format(baseline, cubin)), "No regression", "0 changed")
    end)
  end

  for _, name in ipairs { "card.lua", "card.json" } do
    it("predicts as the runtime did: the profile " .. name, function()
      local line = "occlua calc --block 160 --registers 24 --dynamic-smem 2163 --cluster 8 --format json --device " .. copy(name)
      local result = h.json(line)
      assert.same({ 12, 8, 124 }, { result.blocks_per_sm, result.resident_blocks_per_sm, result.active_clusters })
    end)
  end
end)

insulate("a capture of format 1, which the recorder made of spec/program/app.lua,", function()
  local over_stand_in = require("support.stand_in").install(teardown, { twins = h.spec .. "/program/twins.lua" })

  h.with_compiler(it, pending)("replays, and tunes by its own plan", function()
    local t = over_stand_in.tune(h.spec .. "/data/released/capture-1/plan.lua")
    assert.same({ { ok = #t }, 0, 1000 }, { t:counts "status", t[1].max_registers, t[1].time_us })
  end)
end)
