local assert = require "luassert"
local fixtures = require "slurm.fixtures"
local h = require "support.helpers"
local occ = require "occlua"
local orders = require "occlua.slurm.order"
local partition = require "occlua.plan.partition"
local space = require "occlua.plan.space"

local function plan(more)
  local folder = h.folder { ["measured.csv"] = fixtures.recording() }
  return h.write(folder .. "/plan.lua", ('return { replay = "measured.csv", %s }'):format(more or "")), folder
end

-- The configurations of each shard, and of all together; none may be in two.
local function deal(path, count, given)
  local hands, all, seen = {}, {}, {}
  for i = 1, count do
    local options = { shard = i .. "/" .. count }
    for key, value in pairs(given or {}) do
      options[key] = value
    end
    hands[i] = fixtures.names((occ.tune(path, options)))
    for _, name in ipairs(hands[i]) do
      assert.is_nil(seen[name])
      all[#all + 1], seen[name] = name, true
    end
  end
  table.sort(all)
  return hands, all
end

describe("shard", function()
  it("deals every configuration once, and no shard two more than another", function()
    local path = plan()
    local whole = fixtures.names((occ.tune(path)))
    table.sort(whole)
    for _, count in ipairs { 1, 2, 3, 7, 50, 64 } do
      local hands, all = deal(path, count)
      assert.same(whole, all)
      for _, hand in ipairs(hands) do
        assert.is_true(#hand == 50 // count or #hand == 50 // count + 1)
      end
    end
  end)

  it("balances what where leaves, and not the grid", function()
    local hands, all = deal(plan "where = function(p) return p.A <= 2 end", 5)
    assert.equal(10, #all)
    for _, hand in ipairs(hands) do
      assert.equal(2, #hand)
    end
  end)

  it("doesn't give one shard all of a value, which may be the slow one", function()
    for i = 1, 5 do -- as many shards as the last parameter has values
      assert.is_true(#occ.tune(plan(), { shard = i .. "/5" }):distinct "B" > 1)
    end
  end)

  it("deals the same in every process, whatever the seed and the order of the recording", function()
    local _, folder = plan()
    local line = "occlua tune plan.lua --shard 2/3 --format csv"
    local first = h.output(line, folder)
    assert.equal(first, (h.output(line .. " --seed 99", folder)))
    h.output("(head -n 1 measured.csv; tail -n +2 measured.csv | sort -r) >new && mv new measured.csv", folder)
    assert.equal(first, (h.output(line, folder)))
  end)

  it("keeps budgeted searches apart, each within its own shard and repeatable", function()
    local path = plan()
    local whole = deal(path, 3)
    for _, strategy in ipairs { "random", "local", "auto" } do
      local hands, all = deal(path, 3, { budget = 6, strategy = strategy })
      assert.equal(18, #all)
      for i, hand in ipairs(hands) do
        h.has(table.concat(whole[i], ";") .. ";", table.unpack(hand))
      end
      assert.same(hands, (deal(path, 3, { budget = 6, strategy = strategy })))
    end
  end)

  it("gives each shard's search a seed of its own", function()
    local path, draws = plan(), {}
    for i = 1, 2 do
      occ.tune(
        path,
        { shard = i .. "/2", strategy = function(search) draws[i] = search.random:integer(1, 1 << 40) end }
      )
    end
    assert.is_number(draws[1])
    assert.not_equal(draws[1], draws[2])
  end)

  it("spreads a small budget over the problem sizes", function()
    local path, sizes = plan 'sizes = { "B" }', {}
    for i = 1, 5 do
      for row in occ.tune(path, { shard = i .. "/5", budget = 1, strategy = "random" }):rows() do
        sizes[row.B] = true
      end
    end
    assert.is_true(#require("occlua.base.maps").keys(sizes) >= 4)
  end)

  it("divides a space too large to list by a hash", function()
    local huge = partition.listed(space.new { A = occ.range(1, 2000), B = occ.range(1, 2000) })
    assert.is_nil(huge.members)
    local shards, counts =
      { partition.shard(huge, 1, 3), partition.shard(huge, 2, 3), partition.shard(huge, 3, 3) }, { 0, 0, 0 }
    for point = 0, 2999 do
      for i, shard in ipairs(shards) do
        counts[i] = counts[i] + (shard:allows(point) and 1 or 0)
        assert.equal(partition.owners(huge, 3)(point) == i, shard:allows(point))
      end
    end
    for _, count in ipairs(counts) do
      assert.near(1000, count, 100) -- four standard deviations
    end
  end)

  it("divides a budget so that one as large as the space covers it", function()
    local whole = partition.listed(space.new { A = occ.range(1, 50) })
    for count = 1, 12 do
      for i, budget in ipairs(orders.divide(whole, count, 50)) do
        assert.equal(#partition.shard(whole, i, count).members, budget)
      end
    end
    local budgets = orders.divide(whole, 4, 10)
    table.sort(budgets)
    assert.same({ 2, 2, 3, 3 }, budgets)
  end)

  it("refuses a shard that isn't one", function()
    local _, folder = plan()
    for _, shard in ipairs { "0/4", "5/4", "2", "1/0", "a/b" } do
      local ran = h.shell("occlua tune plan.lua --shard " .. shard, folder)
      assert.equal(2, ran.status)
      h.has(ran.err, 'a part such as "2/8", counted from 1')
    end
  end)
end)
