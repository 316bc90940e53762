-- A store never changes a verdict: after any edit of a plan, a run with the old store is set against a run with none.
local h = require "support.helpers"
local maps = require "occlua.base.maps"
local random = require "occlua.base.random"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local SEEDS, EDITS = 3, 12

local PLAN = [[
  local occ = require "occlua"
  WANT, LIMITS, math.allowed_error = $want, { error = $tolerance }, $tolerance
  local function is_near(value) return math.abs(value - WANT) <= LIMITS.error end
  local CHECKS = {
    reference = { reference = { block = 32, error = 0 }, rtol = $tolerance },
    expected = { expected = { occ.data("f32", { 0, 1 / 3, 2 / 3, WANT }) }, atol = $tolerance },
    global = function(out) return math.abs(out[1][4] - WANT) <= LIMITS.error end,
    helper = function(out) return is_near(out[1][4]) end,
    library = function(out) return math.abs(out[1][4] - 1) <= math.allowed_error end,
    variable = function(out) return math.abs(out[1][4] - os.getenv "EDITS_WANT") <= 0.05 end,
  }
  return {
    file = $file, kernel = "thirds", over = { block = $blocks, error = $errors }, sizes = {},
    where = function(p) return p.block <= $largest end,
    launch = function(p) return { grid = p.block == 128 and $last_grid or $grid } end,
    args = function(p) return { occ.zeros("f32", 4), p.error } end,
    needs = function(p) return { static_smem = p.block == 96 and $smem or 0 } end,
    check = CHECKS.$check, objective = $objective, inputs = $inputs, baseline = $baseline,
  }]]

-- What each part of the plan, and each of the run's options, can be edited to.
local CHOICES = {
  blocks = { "{ 32, 64, 96, 128 }", "{ 32, 64 }", "{ 128, 96, 32 }" },
  errors = { "{ 0, 0.02, 0.2 }", "{ 0, 0.2 }", "{ 0 }" },
  largest = { 128, 96, 64 },
  grid = { 1, 2 },
  last_grid = { 1, 2 },
  smem = { 400, 400000 },
  check = { "reference", "expected", "global", "helper", "library", "variable" },
  tolerance = { 0.001, 0.05, 0.5 },
  want = { 1, 1.2 },
  objective = { "nil", "function(row) return row.time_us * WANT + row.block * 50 end" },
  inputs = { "nil", '"fresh"' },
  baseline = { "nil", "{ block = 32, error = 0 }", "{ block = 48, error = 0 }" },
  cutoff = { 1.1, false, 1.01 },
  budget = { false, false, 3 },
}

local function verdicts(t)
  local statuses, winner = {}, nil
  for row in t:rows() do
    local name = row.block .. " " .. row.error
    statuses[name] = ("%s %s"):format(row.status, row.time_us)
    winner = row.winner and name or winner
  end
  return { statuses = statuses, winner = winner }
end

insulate("a store", function()
  local occ = stand_in.install(teardown, { twins = h.spec .. "/tune/edits_twins.lua" })
  local system = require "occlua.native.system"
  teardown(function() rawset(math, "allowed_error", nil) end)

  local function tune(edition, more)
    local words = maps.merge(edition, { file = ("%q"):format(h.spec .. "/support/state.cu") })
    local plan = assert(load((PLAN:gsub("%$([%l_]+)", words)), "@plan.lua", "t", maps.copy(_G)))()
    system.setenv("EDITS_WANT", tostring(edition.want))
    local options = { cutoff = edition.cutoff }
    if edition.budget then
      options.strategy, options.budget = "random", edition.budget
    end
    return (occ.tune(plan, maps.merge(options, more)))
  end

  for seed = 1, SEEDS do
    compiling("gives the statuses, times and winner of a run with none after any edit, from seed " .. seed, function()
      local draws, names, store = random.new(seed), maps.keys(CHOICES), h.folder() .. "/runs.db"
      local edition, story, stored_rows = {}, {}, 0
      local function edit(name)
        edition[name] = draws:pick(CHOICES[name])
        table.insert(story, ("%s = %s"):format(name, edition[name]))
      end
      for _, name in ipairs(names) do
        edit(name)
      end
      for _ = 1, EDITS do
        local with_store, with_none = tune(edition, { store = store }), tune(edition)
        local so_far = table.concat(story, "; ")
        assert.same(verdicts(with_none), verdicts(with_store), so_far)
        if edition.cutoff == false then
          assert.same({}, with_store:where { samples = 1 }:column "block", so_far)
        end

        local loaded = verdicts(occ.load(store))
        if edition.budget then -- the store may hold more rows of the same plan
          local whole = verdicts(tune(maps.merge(edition, { budget = false })))
          assert.same(maps.pick(whole.statuses, maps.keys(loaded.statuses)), loaded.statuses, so_far)
        else
          assert.same(verdicts(with_none), loaded, so_far)
        end
        local count = #occ.load(store, { all = true })
        assert.is_true(count >= stored_rows, so_far)
        stored_rows = count

        table.insert(story, "run")
        edit(draws:pick(names))
        edit(draws:pick(names))
      end
    end)
  end
end)
