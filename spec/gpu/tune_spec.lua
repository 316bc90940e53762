local h = require "support.helpers"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

-- A plan whose kernel waits `us` microseconds. With a log, it counts how often each is checked.
local function waiting(over, log)
  return {
    source = [[
      __global__ void wait(int *done, long long ns) {
        auto now = [] { long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; };
        for (long long start = now(); now() - start < ns;) {}
        *done = 1;
      }]],
    over = over,
    launch = { grid = 1, block = 1 },
    args = function(p) return { occ.zeros("i32", 1), 1000 * p.us } end,
    check = log and function(out, p)
      log[p.us] = (log[p.us] or 0) + 1
      return out[1][1] == 1
    end or { expected = { occ.fill("i32", 1, 1) } },
  }
end

describe("tuning on the GPU", function()
  on_gpu("gives a clear loser one sample, times the leaders again, and reports a tie", function()
    local t = occ.tune(waiting { us = { 2000, 2001, 2060, 4000 } })
    assert.same({ 9, 9, 9, 1 }, t:column "samples")
    assert.is_true(t[1].winner and t[2].tie or t[2].winner and t[1].tie)
    assert.same({}, { t[3].tie, t[4].tie })
  end)

  on_gpu("times identical code with an identical launch once", function()
    local t = occ.tune(waiting { us = { 100 }, UNUSED = { 1, 2 }, max_registers = { 0, 200 } }, { finals = false })
    assert.same({ [t[1].time_us] = 4 }, t:counts "time_us")
  end)

  on_gpu("resumes from its store with the same times, finals included", function()
    local plan, store = waiting { us = { 100, 101, 300 } }, h.folder() .. "/runs.db"
    local first, second = occ.tune(plan, { store = store }), occ.tune(plan, { store = store })
    assert.same({ first:column "time_us", { [true] = 3 } }, { second:column "time_us", second:counts "reused" })
    assert.same(first:column "time_us", occ.load(store):sort "us":column "time_us")
    assert.same({ occ.gpu().name, true }, { occ.load(store)[1].card, occ.load(store)[1].driver:find "CUDA" ~= nil })
  end)

  on_gpu("loses and repeats nothing with two workers on one queue", function()
    local log, workers = {}, 0
    local function count_workers()
      local pid = require("occlua.native.system").pid()
      workers = math.max(workers, tonumber((h.output(("pgrep -c -P %d -f 'worker gpu'"):format(pid)))))
    end
    local t = occ.tune(waiting({ us = occ.range(100, 139) }, log), { gpus = "0,0", progress = count_workers })
    assert.same({ { ok = 40 }, 2 }, { t:counts "status", workers })
    for us = 100, 139 do
      assert.equal(1, log[us])
    end
  end)

  on_gpu("loses one row to a worker that is killed", function()
    local plan = waiting { us = { 1, 2, 3 } }
    plan.check = function(_, p)
      local _ = p.us == 2 and h.output(("pkill -9 -P %d -f 'worker gpu'"):format(require("occlua.native.system").pid()))
      return true
    end
    assert.same({ "ok", "crashed", "ok" }, occ.tune(plan):column "status")
  end)

  on_gpu("warns of a plan with no check", function()
    local folder = h.folder { ["plan.lua"] = 'return { source = "__global__ void k() {}", over = { block = { 32, 64 }, grid = { 1 } } }' }
    h.has(select(2, h.output("occlua tune plan.lua", folder)), "has no check")
  end)
end)
