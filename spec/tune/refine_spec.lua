-- The second stage of sweep_regs.lua, over the stand-in GPU. There a kernel is fastest only with the very instructions
-- that the expected advice gives once it is pasted.
local binary = require "occlua.native.binary"
local h = require "support.helpers"
local occ = require "occlua"
local stand_in = require "support.stand_in"

local has_pragma = h.tool "nvcc" and tonumber(require("occlua.compile.toolkit").nvcc().version) >= 12.9
local compiling = h.only_if(has_pragma, "needs nvcc 12.9", it, pending)

local PRAGMA = [[asm volatile(".pragma \"enable_smem_spilling\";");]]
local PLAN = 'return { file = "k.cu", kernel = "hungry", launch = { grid = 1, block = 256 }, args = { require("occlua").iota("f32", 64) }, %s }'
local SWEEP = stand_in.shell { twins = h.spec .. "/tune/refine_twins.lua" } .. "occlua sweep_regs.lua plan.lua"

local function source(limit, first)
  local text = "extern __shared__ float dynamic[];\n" .. h.read(stand_in.kernels())
  return (text:gsub("void (hungry%b() {)", ("void %s %%1 %s"):format(limit or "", first or "")))
end

local function favourite(microseconds, text, flags)
  local k = occ.compile { source = text, kernel = "hungry", device = "h100", flags = flags }
  return microseconds .. "\n" .. binary.sections(k.code.image)[".text._Z6hungryPf"]
end

local function project(files)
  files["k.cu"], files["plan.lua"] = files["k.cu"] or source(), files["plan.lua"] or PLAN:format ""
  return h.folder(files)
end

describe("the second stage of sweep_regs.lua", function()
  compiling("advises a cap with a flag, says why, and gives the rows of both stages", function()
    local folder = project { favourite = favourite(800, source(), { "-maxrregcount=40", "-Xptxas=-O1" }) }
    local out = h.output(SWEEP .. " --html r.html", folder)
    h.has(out, "Use -maxrregcount=40 -Xptxas=-O1: 2.50 times as fast as written.", "The likely reason: an SM holds ")
    assert.matches("\nmax_registers +min_blocks +launch_bound +smem_spills +register_usage +ptxas_level +registers ", out)
    h.has(h.read(folder .. "/r.html"), "-Xptxas=-O1", "ptxas_level")

    local caps, both = h.json(SWEEP .. " --no-refine --format json", folder), h.json(SWEEP .. " --format json", folder)
    assert.is_nil(caps[1].ptxas_level)
    assert.equal(#caps + 3 * 3 + 2, #both)
    for i, row in ipairs(both) do
      local is_plain = row.ptxas_level == 3 and row.register_usage == 5 and row.smem_spills == false
      assert.same({ "ok", i <= #caps }, { row.status, is_plain })
      assert.equal(row.max_registers, (caps[i] or row).max_registers)
    end
  end)

  compiling("gives shared spills the launch bounds that the source lacks", function()
    local folder = project { favourite = favourite(500, source("__launch_bounds__(256, 6)", PRAGMA)) }
    h.has(h.output(SWEEP, folder), "Use __launch_bounds__(256, 6) and " .. PRAGMA .. ": 4.00 times as fast as written.",
      "Put the bounds before the kernel's name. Put the asm statement first in the kernel's body. Its blocks can then have at most 256 threads.",
      "spills go to ")
  end)

  compiling("crosses min_blocks for a kernel that has bounds", function()
    local folder = project { ["k.cu"] = source "__launch_bounds__(256)", favourite = favourite(500, source("__launch_bounds__(256, 6)", PRAGMA)) }
    h.has(h.output(SWEEP, folder), "Use __launch_bounds__(256, 6) and " .. PRAGMA, "Put the bounds in place of the kernel's __launch_bounds__.")
  end)

  compiling("stays with the plain cap where a flag gains only 1%", function()
    local folder = project { favourite = favourite(990, source(), { "-maxrregcount=40", "-Xptxas=-O1" }) }
    h.has(h.output(SWEEP, folder), " 990", "Use -maxrregcount=40: 2.00 times")
  end)

  compiling("leaves alone what the plan sets, and shows what ptxas refuses", function()
    local plan = PLAN:format 'flags = { "-Xptxas -O2" }, register_usage = 4'
    local out = h.output(SWEEP, project { ["k.cu"] = source("", "x[0] += dynamic[1];"), ["plan.lua"] = plan })
    h.has(out, "compile_error", "smem_spills true: smem_spills is refused: the kernel uses dynamic shared memory", "Use -maxrregcount=40: 2.00")
    h.lacks(out, "ptxas_level")
    h.lacks(out, "register_usage")
  end)
end)

describe("the reason for a win", function()
  local function why(changes)
    local written = { max_registers = 0, status = "ok", time_us = 2, registers = 64, spill_stores = 40, static_smem = 0, occupancy = 0.5 }
    local best = require("occlua.base.maps").merge(written, { max_registers = 99, time_us = 1 }, changes)
    return occ.recommend(occ.table { written, best }, { knob = "max_registers" }).why
  end

  it("names only what differs between the rows", function()
    assert.equal("The likely reason: an SM holds 1.5 times as many warps, which outweighs 8 more bytes of spills.",
      why { registers = 40, occupancy = 0.75, spill_stores = 48 })
    assert.equal("The likely reason: 40 bytes fewer spill to local memory, which outweighs lower occupancy.",
      why { registers = 96, occupancy = 0.25, spill_stores = 0 })
    assert.equal("The likely reason: ptxas has 8 more registers to work with.", why { registers = 72 })
    h.has(why { registers = 60 }, "show no reason")
  end)
end)
