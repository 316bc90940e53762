local browser = require "support.browser"
local h = require "support.helpers"
local listing = require "occlua.program.listing"
local occ = require "occlua"
local profilers = require "occlua.formats.profilers"

local function torch_trace() return listing.of(profilers.read(h.spec .. "/data/profilers/torch.json")) end

local function group(name, total_us, grid)
  return { name = name, cc = "9.0", sm_count = 132, launches = 2, total_us = total_us, grid = { grid, 1, 1 }, block = { 256, 1, 1 },
    registers = 32, dynamic_smem = 0 }
end

describe("the report of a trace", function()
  it("names the device that was predicted for, and the card that measured", function()
    local page = occ.report.trace(torch_trace(), { title = "A step", device = "t4" }):format()
    h.has(page, "<title>A step", "NVIDIA H100 80GB HBM3; occupancy predicted for Tesla T4", "registers of the traced code")
  end)

  it("takes a trace with no times, no rows or from a file", function()
    h.has(occ.report.trace(listing.of { group("k", nil, 1) }):format(), "The trace has no times")
    h.lacks(occ.report.trace(listing.of {}):format(), "What the flags mean")
    h.has(occ.report.trace(occ.load(h.file("t.csv", torch_trace():format "csv"))):format(), "168 µs")
  end)

  it("refuses another table", function()
    h.refuses("expected the result of occ.trace", occ.report.trace, occ.table { { name = "k" } })
  end)
end)

describe("in a browser, the report of a trace", function()
  local in_browser, chromium = browser.only(it, pending), nil

  lazy_setup(function() chromium = browser.available and browser.start() or nil end)
  after_each(function() return chromium and assert.same({}, chromium:complaints()) end)
  lazy_teardown(function() return chromium and chromium:stop() end)

  local function open(t)
    local path = h.folder() .. "/trace.html"
    occ.report.trace(t):save(path)
    chromium:open(path)
    return path
  end

  -- By torch's own totals, its five kernels took 85.3, 47.0, 16.5, 13.1 and 5.6 µs.
  in_browser("shows the figures, the time by kernel, the launches, the flags and the card", function()
    local path = open(torch_trace())
    assert.same({ "168 µs", "5", "15", "50.9%", "92.2%" }, chromium:texts ".figures dd")
    assert.same({ "50.9%", "28.1%", "9.9%", "7.8%", "3.4%" }, chromium:texts ".by-kernel td:nth-child(3)")
    local widths = chromium:run "return [...document.querySelectorAll('.bar > div')].map((bar) => bar.getBoundingClientRect().width)"
    assert.near(85.3 / 47.0, widths[1] / widths[2], 0.02)
    assert.same({ "small grid", "Card", "Driver", "Compiler", "Command" }, chromium:texts ".facts dt")
    h.has(chromium:text "main", "NVIDIA H100 80GB HBM3", "fewer blocks than SMs")
    chromium:paste("[type=search]", "registers>100 Params")
    assert.equal("1–1 of 1", chromium:text ".listing output")
    chromium:click "[type=checkbox]"
    h.has(chromium:text ".listing thead", "dynamic_smem", "sm_count")
    chromium:open(path, { width = 320, dark = true })
    assert.equal(0, chromium:overflow())
  end)

  in_browser("adds up a kernel's shapes, gathers the cheapest kernels, and keeps names as text", function()
    local name = '"><img src="x" id="leak">{{rows}} %1'
    local groups = { group(name, 400, 1), group(name, 400, 2) }
    for i = 1, 200 do
      table.insert(groups, group("k" .. i, 1, 1056))
    end
    open(listing.of(groups))
    assert.same({ name, "", "80%", "800 µs", "4" }, chromium:texts ".by-kernel tbody tr:first-child td")
    assert.same({ "190 other kernels", "", "19%", "190 µs", "380" }, chromium:texts ".by-kernel tbody tr:last-child td")
    assert.same({}, chromium:texts "#leak")
  end)
end)
