-- How finished shards become one result. The rows are written here, as GPUs of two models would give them.
local assert = require "luassert"
local folders = require "occlua.slurm.folder"
local h = require "support.helpers"
local results = require "occlua.results"
local rows = require "occlua.slurm.rows"
local space = require "occlua.plan.space"

local function combine(shards)
  local folder, receipts = folders.open(h.folder()), {}
  for index, shard in ipairs(shards) do
    for evaluation, row in ipairs(shard) do
      row.status, row.card, row.evaluation, row.reused = "ok", row.card or "H100", evaluation, false
    end
    receipts[index] = { key = "", modules = {}, rows = #shard, sizes = {}, compiles = #shard }
    folder:write_result(index, results.table(shard, { "A" }), receipts[index])
  end
  return rows.combine(folder, receipts, space.new { A = { 1, 2, 3, 4 } }, { strategy = "exhaustive" }, { true })
end

describe("the shards' rows", function()
  it("have one winner, with the ties of its own shard, in the order of the space", function()
    local t, about = combine {
      { { A = 2, time_us = 5, winner = true }, { A = 3, time_us = 5.001, tie = true } },
      { { A = 1, time_us = 1.001, tie = true }, { A = 4, time_us = 1, winner = true } },
    }
    assert.same({ 1, 2, 3, 4 }, t:column "A")
    assert.same({ 4 }, t:where { winner = true }:column "A")
    assert.same({ 1 }, t:where { tie = true }:column "A")
    assert.same({ 2, 3 }, t:where { reused = true }:column "A") -- the first shard was finished earlier
    assert.same({ 1, 2 }, { #about.winners, about.compiles })
  end)

  it("are never ranked across models of card", function()
    local warn = require("luassert.stub")(require "occlua.base.problem", "warn")
    finally(function() warn:revert() end)
    local t = combine {
      { { A = 1, time_us = 9, card = "A100" }, { A = 2, time_us = 8, card = "A100" } },
      { { A = 3, time_us = 1 }, { A = 4, time_us = 2 } },
    }
    assert.same({ 2, 3 }, t:where { winner = true }:column "A")
    h.has(warn.calls[1].vals[1], "several models of card")
  end)
end)
