-- What a gain is stated against, and the warnings of one that means nothing. Times are those of the stand-in's twins.
local h = require "support.helpers"
local plans = require "support.stand_in.plans"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local function tune(keys, flags, options)
  local folder = h.folder { ["plan.lua"] = plans.waiting_file(keys) }
  local ran = h.shell(stand_in.shell(options) .. "occlua tune plan.lua " .. (flags or ""), folder)
  return ran.out, ran.err, folder
end

describe("a baseline", function()
  compiling("is what the headline is stated against, in the run and in its store", function()
    local out, _, folder = tune("over = { us = { 2000, 3000, 5000 } }, baseline = { us = 5000 }", "--store runs.db")
    local headline = "us=2000: 2 ms, 2.50 times as fast as the baseline (us=5000: 5 ms)."
    h.has(out, headline)
    h.has(h.output("occlua results runs.db", folder), headline)
  end)

  compiling("is measured whatever the budget, and where the space lacks its values", function()
    h.has(tune("over = { us = occ.range(1000, 9000, 10) }, baseline = { us = 9000 }", "--budget 2"), "baseline (us=9000: 9 ms)")
    h.has(tune "over = { us = { 2000, 3000 } }, baseline = { us = 8000 }", "4.00 times as fast as the baseline")
  end)

  compiling("leaves nothing to gain when it wins or ties", function()
    h.has(tune "over = { us = { 2000, 3000 } }, baseline = { us = 2000 }", "That is the baseline")
    h.has(tune "over = { us = { 2000, 2001 } }, baseline = { us = 2001 }", "ties with it, so there is nothing to gain")
  end)

  compiling("is refused with a name that the plan lacks, or values that its where forbids", function()
    h.has(select(2, tune "over = { us = { 2000 } }, baseline = { speed = 1 }"), "baseline: speed is no parameter")
    local _, err = tune "over = { us = { 1, 2 } }, where = function(p) return p.us == 1 end, baseline = { us = 2 }"
    h.has(err, "baseline", "us=2")
  end)
end)

describe("a run", function()
  compiling("gives the share of the card's peak, and warns of one that the card can't reach", function()
    local out, err = tune("over = { us = { 1000, 2000 } }, bytes = 1676e6", "--format json")
    local rows = require("dkjson").decode(out)
    assert.same({ 0.5, 0.25 }, { rows[1].share_of_peak, rows[2].share_of_peak }) -- an H100 moves 3,352 GB/s
    h.lacks(err, "warning")
    h.has(select(2, tune "over = { us = { 250, 2000 } }, bytes = 1676e6"), "share_of_peak is 200%", "3,352 GB/s", "us=250")
    h.has(select(2, tune "over = { us = { 1000 } }, flops = 1e11"), "above what the card can do", "66,908 GFLOP/s")
  end)

  compiling("warns once that the card was throttled, and not that it was idle", function()
    local function warnings_for(bits)
      local twins = ("local twins = dofile %q; function twins.clock_reasons() return %d end; return twins")
      local path = h.file("twins.lua", twins:format(h.spec .. "/support/stand_in/twins.lua", bits))
      return select(2, tune("over = { us = { 2000, 2001 } }", "", { twins = path }))
    end
    local _, count = warnings_for(0x20):gsub("the card was throttled by its temperature", "")
    assert.equal(1, count)
    assert.equal("", (warnings_for(0x1 | 0x2)))
  end)

  compiling("warns of a parameter that reaches no code and no launch", function()
    local _, err = tune "over = { us = { 2000, 3000 }, tile = { 1, 2 }, UNUSED = { 1, 2 }, max_registers = { 64, 128 } }"
    h.has(err, "the parameter tile reaches no code and no launch", "the parameter UNUSED reaches no code and no launch")
    h.lacks(err, "parameter us ")
    h.lacks(err, "max_registers")
  end)
end)
