-- A row's key is a hash of its job, so a release that hashes anything differently would measure every stored row again.
-- The first release tuned these plans into plans-1.db on an H100, and the keys in that file are the expected ones.
local h = require "support.helpers"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local RELEASED = h.spec .. "/data/released"

local function keys_in(path)
  local database <close> = require("occlua.native.sqlite").open(path)
  return database:run "SELECT job, card, parameters FROM rows ORDER BY job, parameters"
end

insulate("a store of format 1", function()
  local occ = stand_in.install(teardown, { cards = { "NVIDIA H100 80GB HBM3" }, twins = h.spec .. "/released/twins.lua" })
  local plans = dofile(RELEASED .. "/plans/plans.lua")
  -- Other compilers rightly give other keys.
  require("occlua.compile.toolkit").identity().versions = "nvrtc 13.0, nvcc 13.0"

  local function copy() return h.file("plans.db", h.read(RELEASED .. "/plans-1.db")) end

  local function tune(name, store)
    local plan, options = plans[name][1], plans[name][2] or {}
    plan.folder, options.store = RELEASED .. "/plans", store
    return occ.tune(plan, options)
  end

  for name in pairs(plans) do
    compiling("is resumed with every row reused, by the plan " .. name, function()
      local store = copy()
      local t = tune(name, store)
      assert.same({ [true] = #t }, t:counts "reused")
      assert.same(keys_in(copy()), keys_in(store))
      for _, time_us in pairs(t:column "time_us") do
        assert.is_true(time_us < 100) -- the H100's; a twin takes 1000
      end
    end)
  end

  h.only_if(h.tool "nvcc", "needs nvcc", it, pending)("has the keys and statuses that the same plans get in a new store", function()
    local store = h.folder() .. "/new.db"
    for name in pairs(plans) do
      assert.same(tune(name, copy()):column "status", tune(name, store):column "status", name)
    end
    assert.same(keys_in(copy()), keys_in(store))
  end)
end)
