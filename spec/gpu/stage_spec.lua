-- The second stage of a sweep, on a real card: its variants compute the right results, and the model knows their blocks.
local h = require "support.helpers"
local occ = require "occlua"

local on_gpu = h.on_gpu(it, pending)

describe("the second stage, on the GPU,", function()
  on_gpu("gives sweep_regs.lua checked variants with the runtime's blocks", function()
    local rows = h.json "occlua sweep_regs.lua --format json"
    local counts = { smem_spills = 0, register_usage = 0, ptxas_level = 0 }
    for _, row in ipairs(rows) do
      assert.equal("ok", row.status, row.message)
      assert.is_true(row.time_us > 100)
      counts.register_usage = counts.register_usage + (row.register_usage ~= 5 and 1 or 0)
      counts.ptxas_level = counts.ptxas_level + (row.ptxas_level ~= 3 and 1 or 0)
      if row.smem_spills then
        counts.smem_spills = counts.smem_spills + 1
        local k = occ.compile { file = "occlua:kernels/hermite.cu", kernel = "hermite", defines = { BLOCK = 128, BODIES = 8 },
          launch_bound = row.launch_bound, min_blocks = row.min_blocks, smem_spills = true }
        local said = k:runtime { block = 128 }
        assert.same({ said.blocks_per_sm, said.registers, said.static_smem }, { row.blocks_per_sm, row.registers, k.static_smem })
      end
    end
    assert.same({ smem_spills = 2, register_usage = 6, ptxas_level = 3 }, counts)
  end)

  on_gpu("runs code that spills to shared memory with the results of the plain code", function()
    local changes = { over = { launch_bound = { 128 }, min_blocks = { 6 }, smem_spills = { false, true } } }
    local t = occ.tune("occlua:kernels/hermite.lua", { changes = changes, finals = false })
    assert.same({ "ok", "ok" }, t:column "status")
    assert.is_true(t[2].static_smem > t[1].static_smem and t[2].spill_stores < t[1].spill_stores)
  end)
end)
