local h = require "support.helpers"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

local HERMITE = h.root .. "/kernels/hermite.cu"

describe("the model, on the GPU,", function()
  on_gpu("describes the card as nvidia-smi does", function()
    local gpu = occ.gpus()[1]:select()
    h.has(h.output "nvidia-smi --query-gpu=name,compute_cap --format=csv,noheader", gpu.name .. ", " .. gpu.cc)
    assert.equal(gpu.sm_count, occ.device "gpu:0".sm_count)
    assert.equal(gpu.sm_count, occ.best_block { registers = 128 }.min_grid)
  end)

  on_gpu("agrees with the runtime and the chip, and notices a wrong model", function()
    local found = occ.verify { launches = 1500, seed = 2 }
    assert.equal(0, #found.differences, tostring(found.differences))
    assert.is_true(found.checks:where { compared = "resident_blocks_per_sm: the chip" }[1].cases > 1000)
    local folder = h.folder { ["wrong.lua"] = 'return { base = "gpu:0", register_unit = 512 }' }
    local ran = h.shell("occlua verify --launches 300 --device wrong.lua", folder)
    assert.equal(1, ran.status)
    h.has(ran.out, "differences.")
  end)

  on_gpu("counts a real kernel's blocks on the chip", function()
    local k = occ.compile { file = HERMITE, max_registers = 72 }
    for _, launch in ipairs { { block = 128 }, { block = 64, dynamic_smem = 20000 } } do
      local most, counted = k:residency(launch)
      assert.same({ k:runtime(launch).blocks_per_sm, most, most * occ.gpu().sm_count }, { most, counted.min, counted.total })
    end
  end)

  on_gpu("exports a profile that predicts the card's clusters without the card", function()
    local folder, k = h.folder(), occ.compile { source = "__global__ void k() {}" }
    h.output("occlua devices gpu:0 --export >card.lua", folder)
    local cluster = occ.gpu().max_cluster_size > 1 and 6 or 1
    local predicted = h.json("CUDA_VISIBLE_DEVICES= occlua calc --device card.lua --block 512 --format json --cluster " .. cluster, folder)
    local said = k:runtime { block = 512, cluster = cluster }
    assert.same({ said.blocks_per_sm, said.active_clusters }, { predicted.blocks_per_sm, predicted.active_clusters })
  end)

  on_gpu("picks the block that cudaOccupancyMaxPotentialBlockSize picks", function()
    local folder = h.folder { ["main.cu"] = h.read(HERMITE) .. [[
      #include <stdio.h>
      int main() {
        int most;
        cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
        cudaFuncSetAttribute(hermite, cudaFuncAttributeMaxDynamicSharedMemorySize, most - 4096);
        for (int each = 0; each < 100; each += 11) {
          int grid, block;
          cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, hermite, [=](int n) { return each * n; });
          printf("%d %d %d\n", each, block, grid);
        }
      }]] }
    local k = occ.compile { file = HERMITE, max_registers = 56 }
    local out, lines = h.output(("%s -arch=%s -maxrregcount=56 main.cu && ./a.out"):format(h.tool "nvcc", k.arch), folder), 0
    for each, block, grid in out:gmatch "(%d+) (%d+) (%d+)" do
      local best = occ.best_block { kernel = k, dynamic_smem = function(n) return each * n end }
      assert.same({ tonumber(block), tonumber(grid) }, { best.block, best.min_grid })
      lines = lines + 1
    end
    assert.equal(10, lines)
  end)

  on_gpu("gives sweep_regs.lua checked, timed rows with the runtime's blocks", function()
    local rows = h.json "occlua sweep_regs.lua --no-refine --format json"
    assert.is_true(#rows > 15)
    for _, row in ipairs(rows) do
      local k = occ.compile { file = "occlua:kernels/hermite.cu", kernel = "hermite", defines = { BLOCK = 128, BODIES = 8 },
        max_registers = row.max_registers }
      local said = k:runtime { block = 128 }
      assert.same({ "ok", said.blocks_per_sm, said.registers }, { row.status, row.blocks_per_sm, row.registers })
      assert.is_true(row.time_us > 100)
    end
  end)
end)
