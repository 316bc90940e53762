local h = require "support.helpers"
local occ = require "occlua"
local reference = require "support.reference"
local header = reference.header

local with_header = reference.only_if_built(it, pending)

describe("occ.sweep", function()
  with_header("counts as a loop over the header does", function()
    for _, cc in ipairs { "3.5", "6.0", "7.5", "9.0", "12.0" } do
      local t = occ.sweep { device = cc, over = { block = occ.range(1, 1025), registers = occ.range(1, 63),
        dynamic_smem = occ.range(0, 19 * 12001, 12001) } }
      assert.same(header.counts(reference.all[cc], 1025, 63, 20, 12001), t:counts "blocks_per_sm")
    end
  end)

  it("reduces every column without visiting rows as it does by visiting them", function()
    math.randomseed(3)
    local function some(count, least, most)
      local list = {}
      for i = 1, math.random(count) do
        list[i] = math.random(least, most)
      end
      return list
    end
    for _ = 1, 12 do
      local t = occ.sweep { over = { device = { "h100", "6.0" }, block = some(5, 1, 1100), registers = some(4, 0, 260),
        static_smem = some(2, 0, 50000), dynamic_smem = some(3, 0, 90000), barriers = some(2, 0, 16), carveout = some(2, -1, 100),
        cluster = { 1, 2 }, grid = some(2, 1, 3000) } }
      local visited = t:where(function() return true end)
      for _, column in ipairs(t.columns) do
        assert.same(visited:counts(column), t:counts(column), column)
        assert.same(visited:max(column), t:max(column), column)
      end
    end
  end)

  it("orders axes as the vocabulary does, then by name, with the last fastest", function()
    local t = occ.sweep { device = "8.0", over = { smem_per_sm = { 102400 }, registers = { 32, 64 }, block = { 64, { 16, 16 } },
      registers_per_sm = { 65536 } } }
    assert.same({ "block", "registers", "registers_per_sm", "smem_per_sm" }, { table.unpack(t.columns, 1, 4) })
    assert.same({ 64, 64, "16x16", "16x16" }, t:column "block")
    assert.same({ 32, 16, 8, 4 }, t:column "blocks_per_sm")
    assert.same({ 100, 1024 }, { t[1].limit_smem, t[1].allocated_smem })
  end)

  it("varies a device's field", function()
    local t = occ.sweep { device = "9.0", block = 256, registers = 128, over = { registers_per_sm = { 32768, 65536, 131072 } } }
    assert.same({ 1, 2, 4 }, t:column "blocks_per_sm")
  end)

  it("reduces a billion rows, and refuses at once to visit them", function()
    local t = occ.sweep { device = "h100", over = { block = occ.range(1, 1024), registers = occ.range(1, 250),
      dynamic_smem = occ.range(0, 3999 * 57, 57) } }
    local total = 0
    for _, count in pairs(t:counts "blocks_per_sm") do
      total = total + count
    end
    assert.same({ 1024000000, 1024000000, 1 }, { #t, total, t:max "occupancy".occupancy })
    assert.equal(4000, #t:where { block = 256, registers = 32 })
    h.refuses("past the limit", t.sort, t, "occupancy")
    h.refuses("past the limit", t.where, t, print)
    h.refuses("past the limit", t.save, t, h.folder() .. "/t.csv")
    h.has(tostring(t), "more rows")
  end)

  it("includes both ends of a range", function()
    assert.same({ { 1, 2, 3 }, { 32, 64, 96 }, { 3, 1 } }, { occ.range(1, 3), occ.range(32, 100, 32), occ.range(3, 1, -2) })
    h.refuses("never gets", occ.range, 1, 5, 0)
  end)

  it("names the axis of a wrong value", function()
    h.refuses("over: block", occ.sweep, { device = "8.0", over = { block = { 32, 0 } } })
    h.refuses("did you mean 'registers'", occ.sweep, { device = "8.0", block = 32, over = { registres = { 1 } } })
  end)
end)
