local h = require "support.helpers"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

describe("code that was built elsewhere", function()
  on_gpu("is launched from a cubin, PTX or an object, and timed in a plan", function()
    local folder = h.folder { ["k.cu"] = 'extern "C" __global__ void k(float *x, float a, int n) { x[threadIdx.x] = a * n; }' }
    h.output(("for kind in cubin ptx c; do %s -$kind -arch=%s -o $kind k.cu; done"):format(h.tool "nvcc", occ.gpu().arch), folder)
    local stated = { occ.scalar("f32", 1.5), occ.scalar("i32", -2) }
    for file, args in pairs { cubin = stated, c = stated, ptx = { 1.5, -2 } } do
      local x <close> = occ.gpu():buffer(occ.zeros("f32", 2))
      occ.compile { file = folder .. "/" .. file }:launch { grid = 1, block = 2, args = { x, args[1], args[2] } }
      assert.same({ -3, -3 }, x:read())
      local row = occ.run { file = folder .. "/" .. file, launch = { grid = 1, block = 2 }, args = { occ.zeros("f32", 2), args[1], args[2] },
        check = { expected = { occ.fill("f32", 2, -3) } } }
      assert.is_true(row.status == "ok" and row.time_us > 0)
    end
    local k = occ.compile { file = folder .. "/cubin" }
    h.refuses('occ.scalar("f32", 1.5)', k.launch, k, { grid = 1, block = 1, args = { occ.null, 1.5, 1 } })
  end)

  for _, name in ipairs { "curand", "cusparse", "cublas" } do
    on_gpu("has the resources that cudaFuncGetAttributes gives, in a sample of " .. name, function()
      local path = ("%s/../lib64/lib%s.so"):format(h.tool "nvcc":match "^'?(.*)/", name)
      local file <close> = assert(io.open(path, "rb"))
      local survey, gpu = require "occlua.native.survey", occ.gpu()
      local lists = survey.kernels(file, 4, { [tonumber(gpu.arch:match "%d+")] = true })
      local checked = 0
      for row = 1, #lists.symbol, #lists.symbol // 40 do
        local module <close> = assert(require("occlua.native.module").load(gpu.index, survey.extract(file, lists.code[row])))
        local said = assert(assert(module:launch(lists.symbol[row], { block = 1 }, {})):ask())
        assert.same({ said.registers, said.static_smem, said.stack }, { lists.registers[row], lists.static_smem[row], lists.stack[row] })
        checked = checked + 1
      end
      assert.is_true(checked >= 40)
    end)
  end
end)
