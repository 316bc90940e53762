local h = require "support.helpers"
local reference = require "support.reference"
local header = reference.header

local compiling = h.with_compiler(it, pending)

local NO_GPU = "CUDA_VISIBLE_DEVICES= occlua "
local SMALL = h.read(h.root .. "/kernels/hermite.cu"):gsub("BODIES 8", "BODIES 2")

describe("sweep_regs.lua, without a GPU,", function()
  compiling("predicts for a stated device, leaves the time out and says so", function()
    local out = h.output(NO_GPU .. "sweep_regs.lua")
    h.has(out, "hermite on H100", "max_registers", "Nothing was timed", "Occupancy isn't speed", "against registers")
    h.lacks(out, "time_us")
  end)

  compiling("gives one row for each outcome, with the header's blocks", function()
    local rows, seen = h.json(NO_GPU .. "sweep_regs.lua k.cu --device 8.6 --block 16x4 --format json", h.folder { ["k.cu"] = SMALL }), {}
    assert.same({ 0, 24 }, { rows[1].max_registers, rows[2].max_registers })
    for _, row in ipairs(rows) do
      assert.equal(header.blocks(reference.all["8.6"], { block = 64, registers = row.registers, static_smem = 4096 }), row.blocks_per_sm)
      assert.is_nil(seen[row.registers .. " " .. row.spill_stores])
      seen[row.registers .. " " .. row.spill_stores] = true
    end
    assert.is_true(rows[2].spill_stores > 0)
  end)

  compiling("varies min_blocks for a kernel with launch bounds", function()
    local folder = h.folder { ["k.cu"] = SMALL:gsub("__global__ void", "%0 __launch_bounds__(BLOCK)") }
    local rows = h.json(NO_GPU .. "sweep_regs.lua k.cu -D BLOCK=256 --flag --use_fast_math --format json", folder)
    assert.is_nil(rows[1].max_registers)
    assert.is_true(#rows > 2)
    for _, row in ipairs(rows) do
      assert.is_true(row.blocks_per_sm >= row.min_blocks)
    end
  end)

  compiling("names a cap for a kernel that can't launch as written, and lets no flag hide the caps", function()
    local out, err = h.output(NO_GPU .. "sweep_regs.lua k.cu --block 1024 -D BODIES=3 --flag -maxrregcount=44", h.folder { ["k.cu"] = SMALL })
    h.has(out .. err, "As written it can't launch", "-maxrregcount=64", "a cap of 44")
  end)

  it("sweeps the model alone with no compiler, or for a device that it has dropped", function()
    h.has(h.output(h.without_toolkit() .. " sweep_regs.lua"), "no CUDA compiler", "model alone")
    h.has(h.output(NO_GPU .. "sweep_regs.lua --device 3.5"), header and "sm_35" or "no CUDA compiler", "model alone")
  end)

  compiling("exits with 1 on a kernel that doesn't compile, and with 2 on a wrong name", function()
    local folder = h.folder { ["k.cu"] = SMALL, ["bad.cu"] = "\n__global__ void k() { oops; }" }
    local broken, misnamed = h.shell(NO_GPU .. "sweep_regs.lua bad.cu", folder), h.shell(NO_GPU .. "sweep_regs.lua k.cu --kernel x", folder)
    assert.same({ 1, 2 }, { broken.status, misnamed.status })
    h.has(broken.err, "bad.cu(2)")
    h.has(misnamed.err, "hermite")
  end)
end)

describe("the example scripts", function()
  it("try invented hardware", function()
    h.has(h.output(NO_GPU .. "what_if.lua"), "H100 SXM: 2 blocks", "doubled: 5 blocks")
  end)

  compiling("take one kernel across all generations", function()
    local rows = h.json(NO_GPU .. "generations.lua k.cu --format json", h.folder { ["k.cu"] = "__global__ void k() {}" })
    assert.same({ #reference.all, "2.0", 8, "sm_121" }, { #rows, rows[1].device, rows[1].blocks_per_sm, rows[#rows].compiled_for })
  end)

  it("list the best block sizes", function()
    assert.equal(768, h.json(NO_GPU .. "block_sizes.lua --device 8.6 --format json")[1].block)
  end)
end)
