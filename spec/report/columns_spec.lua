local columns = require "occlua.results.columns"
local h = require "support.helpers"
local occ = require "occlua"
local scale = require "occlua.report.scale"

describe("a column's entry", function()
  local function add(column)
    table.insert(columns.list, column)
    columns.by_name[column.name] = column
  end

  local released = #columns.list
  after_each(function()
    while #columns.list > released do
      columns.by_name[table.remove(columns.list).name] = nil
    end
  end)

  it("gives a title its unit, once", function()
    add { name = "charge_mc", unit = "mC" }
    for name, title in pairs { time_us = "time (µs)", charge_mc = "charge (mC)", gbps = "gbps (GB/s)", elapsed_s = "elapsed_s",
      occupancy = "occupancy", static_smem = "static_smem (bytes)", limit_smem = "limit_smem" } do
      assert.equal(title, scale.title(name))
    end
  end)

  it("puts it among a winner's figures, where those with a better way come first", function()
    add { name = "hit_rate", unit = "share", best = "most", headline = "Hits" }
    local rows = { { P = 1, status = "ok", time_us = 5, gbps = 7, registers = 32, occupancy = 0.5, hit_rate = 0.25 } }
    local page = occ.report.tune(occ.table(rows, { "P", table.unpack(columns.names()) }), { parameters = { "P" }, winners = rows }):format()
    local figures = page:match '<dl class="figures">(.-)</dl>':gsub("<.->", " "):gsub(" +", " ")
    assert.equal(" Time 5 µs GB/s 7 Occupancy 50% Hits 25% Registers 32 ", figures)
    h.has(page, '<td class="number">25%</td>')
  end)
end)
