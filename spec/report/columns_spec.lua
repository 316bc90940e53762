local h = require "support.helpers"

-- Runs a script in a process of its own, where the columns have two more entries, and gives what it prints.
local function with_new_columns(script)
  local start = [[
    local occ, columns = require "occlua", require "occlua.results.columns"
    for _, column in ipairs { { name = "charge_mc", unit = "mC" }, { name = "hit_rate", unit = "share", best = "most", headline = "Hits" } } do
      table.insert(columns.list, column)
      columns.by_name[column.name] = column
    end
  ]]
  return (h.output("occlua s.lua", h.folder { ["s.lua"] = start .. script }))
end

describe("a column's entry", function()
  it("gives a title its unit, once", function()
    local titles = with_new_columns [[
      for _, name in ipairs { "time_us", "charge_mc", "gbps", "static_smem", "elapsed_s", "hit_rate", "limit_smem" } do
        io.write(require("occlua.report.scale").title(name), "; ")
      end]]
    assert.equal("time (µs); charge (mC); gbps (GB/s); static_smem (bytes); elapsed_s; hit_rate; limit_smem; ", titles)
  end)

  it("puts it among a winner's figures, where those with a better way come first", function()
    local page = with_new_columns [[
      local rows = { { P = 1, status = "ok", time_us = 5, gbps = 7, registers = 32, occupancy = 0.5, hit_rate = 0.25 } }
      local t = occ.table(rows, { "P", table.unpack(columns.names()) })
      print(occ.report.tune(t, { parameters = { "P" }, winners = rows }):format())]]
    local figures = page:match '<dl class="figures">(.-)</dl>':gsub("<.->", " "):gsub(" +", " ")
    assert.equal(" Time 5 µs GB/s 7 Occupancy 50% Hits 25% Registers 32 ", figures)
    h.has(page, '<td class="number">25%</td>')
  end)
end)
