-- What it takes to add a knob, a column or an observer.
local h = require "support.helpers"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

describe("a plan's flags", function()
  local occ = require "occlua"
  local DRY = { dry = true, device = "8.6" }
  local SOURCE = "__global__ void k(char *x) { __shared__ volatile char s[SIZE + MORE]; s[*x] = 1; }"

  compiling("may be a function of the parameters, which the command line adds to", function()
    local plan = { source = SOURCE, over = { size = { 100, 200 } }, flags = function(p) return "-DSIZE=" .. p.size end }
    assert.same({ 104, 204 }, occ.tune(occ.plan(plan, { flags = { "-DMORE=4" } }), DRY):column "static_smem")
  end)

  compiling("tell one stored row from another", function()
    local store = h.folder() .. "/runs.db"
    local function reused(more)
      local plan = { source = SOURCE, over = { n = { 1, 2 } }, flags = function(p) return { "-DSIZE=8", "-DMORE=" .. more[p.n] } end }
      return occ.tune(plan, { dry = true, device = "8.6", store = store }):column "reused"
    end
    assert.same({ { false, false }, { true, false } }, { reused { 1, 2 }, reused { 1, 3 } })
  end)

  it("are refused where the function gives something else", function()
    h.refuses("flags: expected a list", occ.tune, { source = SOURCE, flags = function() return 5 end }, DRY)
  end)
end)

describe("a knob", function()
  local occ = require "occlua"

  compiling("is a parameter, which gives the code that occ.compile does", function()
    local t = occ.tune({ file = "occlua:kernels/hermite.cu", over = { ptxas_level = { 0, 3 }, register_usage = { 0, 10 } } },
      { dry = true, device = "h100" })
    assert.is_true(#t:distinct "registers" > 1)
    for row in t:rows() do
      local flags = { "-Xptxas=-O" .. row.ptxas_level, "-Xptxas=--register-usage-level=" .. row.register_usage }
      assert.equal(occ.compile { file = "occlua:kernels/hermite.cu", device = "h100", flags = flags }.registers, row.registers)
    end
    h.refuses("over: ptxas_level: item 1: expected a whole number from 0 to 3", occ.tune, { source = "", over = { ptxas_level = { 4 } } })
  end)

  it("is the compiler's own choice in the reference", function()
    local plan = occ.plan { source = "", args = { occ.zeros("i32", 1) }, check = { reference = {} } }
    local p = { max_registers = 32, register_usage = 0, ptxas_level = 1 }
    local job, origin = require("occlua.plan.job").resolver(plan, "sm_90")(p)
    local comparison = require("occlua.plan.check").resolver(plan, "sm_90")(p, job, origin)
    assert.same({ p, { register_usage = 5, ptxas_level = 3 } }, { job.request.knobs, comparison.reference.request.knobs })
  end)
end)

describe("a new observer and its column", function()
  -- Does what building with one more file and one more entry would.
  local ADDED = [[
    package.preload["occlua.tune.observers.launches"] = function()
      return {
        is_wanted = function(plan) return plan.flush_l2 end,
        observe = function(workload) return { launch_count = #workload.launches } end,
      }
    end
    local modules = require "occlua.base.modules"
    local names_in = modules.names_in
    function modules.names_in(folder)
      local names = names_in(folder)
      if folder:find "observers" then
        table.insert(names, 1, "launches")
      end
      return names
    end
    local columns = require "occlua.results.columns"
    local entry = { name = "launch_count", shown = true, exported = true, headline = "Launches in a run", meaning = "" }
    table.insert(columns.list, entry)
    columns.by_name.launch_count = entry]]
  local PLAN = [[
    local occ = require "occlua"
    return { file = %q, kernel = "wait", over = { us = { 1000, 2000 } }, launch = { grid = 1, block = 1 }, steps = { {}, {}, {} },
      args = function(p) return { occ.zeros("i32", 1), p.us } end, check = function() return true end, flush_l2 = true }]]

  compiling("reach the terminal, the page, the store and an export, and tell its rows from those without", function()
    local folder = h.folder { ["added.lua"] = ADDED, ["plan.lua"] = PLAN:format(stand_in.kernels()) }
    h.output(stand_in.shell() .. "occlua tune plan.lua --store runs.db", folder)
    local with_it = stand_in.shell { also = folder .. "/added.lua" }
    local out = h.output(with_it .. "occlua tune plan.lua --store runs.db --html page.html", folder)
    h.has(out, "launch_count")
    h.lacks(out, "from the store")
    h.has(h.read(folder .. "/page.html"), "Launches in a run")
    local row = h.json(with_it .. "occlua results runs.db --format json --t4 t4.json", folder)[1]
    assert.same({ 3, 3 * row.us }, { row.launch_count, row.time_us })
    h.has(h.read(folder .. "/t4.json"), '"name": "launch_count"')
  end)
end)
