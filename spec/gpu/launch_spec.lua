local h = require "support.helpers"
local occ = require "occlua"
local on_gpu = h.on_gpu(it, pending)

local WAIT = [[
__global__ void wait(long long ns) {
  auto now = [] { long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; };
  for (long long start = now(); now() - start < ns;) {}
}]]

describe("a kernel on the GPU", function()
  on_gpu("gets numbers in its own types, structs, null and symbols", function()
    local k = occ.compile { source = [[
      #include <cuda_fp16.h>
      struct View { char tag; double scale; float *data; };
      namespace ns { __constant__ float taps[2]; }
      __device__ View shared;
      extern "C" __global__ void k(double *out, short s, unsigned long long u, float f, __half h, bool b, View v, int *none) {
        double all[] = {(double)s, (double)u, f, __half2float(h), (double)b, (double)v.tag, v.scale, v.data[1], (double)!none,
                        ns::taps[1], shared.data[0]};
        for (int i = 0; i < 11; i++) out[i] = all[i];
      }]] }
    local out <close> = occ.gpu(0):buffer(occ.zeros("f64", 11))
    local view = occ.struct { { "i8", 3 }, { "f64", 0.25 }, { "ptr", occ.data("f32", { 8, 9 }) } }
    k:launch { grid = 1, block = 1, args = { out, -2, 2 ^ 40, 2, 1.5, true, view, occ.null },
      symbols = { taps = occ.iota("f32", 2, 5), shared = view } }
    assert.same({ -2, 2 ^ 40, 2, 1.5, 1, 3, 0.25, 9, 1, 6, 8 }, out:read())
  end)

  on_gpu("takes one recipe used twice as one buffer, and seeds two apart", function()
    local k = occ.compile { source = "__global__ void k(float *o, float *a, float *b) { o[0] = a == b; o[1] = *a; o[2] = *b; }" }
    local out <close>, x = occ.gpu(0):buffer(occ.zeros("f32", 3)), occ.random("f32", 1)
    k:launch { grid = 1, block = 1, args = { out, x, x } }
    local same = out:read()
    k:launch { grid = 1, block = 1, args = { out, occ.random("f32", 1), occ.random("f32", 1) } }
    assert.same({ 1, 0, same[2] }, { same[1], out[1], out[2] })
    assert.not_equal(out[2], out[3])
  end)

  on_gpu("opts in to large shared memory, and is refused with the model's reason", function()
    local gpu = occ.gpu(0)
    local k = occ.compile { source = "__global__ void k(int *x, int n) { extern __shared__ volatile char s[]; s[n] = 4; *x = s[n]; }" }
    local x <close>, most = gpu:buffer(occ.zeros("i32", 1)), gpu.max_smem_per_block_optin
    k:launch { grid = 1, block = 1, dynamic_smem = most, args = { x, most - 1 } }
    assert.equal(4, x[1])
    h.refuses("can't launch", k.launch, k, { grid = 1, block = 1, dynamic_smem = most + 1, args = { x, 0 } })
    local other = occ.compile { source = "__global__ void k() {}", device = gpu.cc == "7.5" and "9.0" or "7.5" }
    h.refuses("can't run", other.launch, other, { grid = 1, block = 1 })
  end)

  on_gpu("reports a fault as an error", function()
    local ran = h.shell [[occlua -e 'local occ = require "occlua"
      occ.compile { source = "__global__ void k(int *x) { *x = 1; }" }:launch { grid = 1, block = 1, args = { occ.null } }']]
    assert.equal(1, ran.status)
    h.has(ran.err, "(command line):2: k:launch", "illegal memory access")
  end)

  on_gpu("has its spills both times that it is compiled", function()
    local line = ([[OCCLUA_CACHE_MB=0 occlua -e 'local occ = require "occlua" occ.gpu(0):synchronize()
      print(occ.compile { file = %q, max_registers = 40, compiler = "nvrtc" }.spill_stores)']]):format(h.root .. "/kernels/hermite.cu")
    local first, second = tonumber((h.output(line))), tonumber((h.output(line)))
    assert.is_true(first > 0)
    assert.equal(first, second)
  end)

  on_gpu("is timed as the chip's own clock times it", function()
    local k = occ.compile { source = WAIT }
    for _, flush in ipairs { false, true } do
      local m = k:time { grid = 1, block = 1, args = { 200000 }, flush_l2 = flush }
      assert.near(200, m.time_us, 6)
      assert.is_true(m.min_us <= m.time_us and m.spread < 0.03 and m.samples >= 7)
    end
    assert.equal(3, k:time { grid = 1, block = 1, args = { 1000 }, samples = 3 }.samples)
    assert.is_true(k:time { grid = 1, block = 1, args = { 50000000 }, seconds = 0.1 }.samples <= 3)
  end)

  on_gpu("is slower from a flushed L2", function()
    local k = occ.compile { source = [[
      __global__ void chase(volatile int *x, int n) { for (int i = 0; i < n; i += 1024 + __ldcg((int *)x + i)) {} }]] }
    local x <close> = occ.gpu(0):buffer(occ.zeros("i32", 1 << 18))
    local launch = { grid = 1, block = 1, args = { x, #x } }
    local warm = k:time(launch).time_us
    launch.flush_l2 = true
    assert.is_true(k:time(launch).time_us > 1.3 * warm)
  end)
end)
