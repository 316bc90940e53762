-- What is read from a kernel's PTX. The expected answers are plain from each source.
local h = require "support.helpers"
local maps = require "occlua.base.maps"
local occ = require "occlua"

local compiling = h.with_compiler(it, pending)

local function facts_of(source, compiler)
  return occ.compile { source = source, kernel = "k", device = "sm_90", compiler = compiler }.code.kernels[1]
end

-- The positions of the parameters that it reads through, and the variables; or "anywhere".
local function reads_of(source, compiler)
  local reads = facts_of(source, compiler).reads
  if reads.anywhere then
    return "anywhere"
  end
  return table.concat(maps.keys(reads.parameters), " ") .. table.concat(maps.keys(reads.variables), " ")
end

local CASES = {
  { "2", "__global__ void k(float *y, float *x) { y[threadIdx.x] = x[threadIdx.x]; }" },
  { "1 2", "__global__ void k(float *y, float *x) { y[threadIdx.x] += x[threadIdx.x]; }" },
  { "", "__global__ void k(float *y) { __shared__ float s[32]; s[threadIdx.x] = 1; __syncthreads(); *y = s[3]; }" },
  { "1", "__global__ void k(int *count) { atomicAdd(count, 1); }" },
  { "2 3", "__global__ void k(float *y, float *x, int *places) { y[places[0]] = x[places[1]]; }" },
  { "2 3", "__global__ void k(float *y, float *a, float *b, int n) { for (int i = 0; i < n; i++) y[i] = *(i % 3 ? a++ : b++); }" },
  { "taken", "__device__ int taken, last; __global__ void k() { last = atomicAdd(&taken, 1); }" },
  { "2", '__global__ void k(float *y, float *x) { asm("ld.global.cg.f32 %0, [%1];" : "=f"(*y) : "l"(x)); }' },
  { "2", '__global__ void k(float *y, float *x) { asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(0), "l"(x)); *y = 0; }' },
  { "anywhere", "__global__ void k(float *y, float **table) { *y = *table[1]; }" },
  { "anywhere", "__global__ void k(float *y, cudaTextureObject_t t) { *y = tex1Dfetch<float>(t, 0); }" },
  { "anywhere", "__noinline__ __device__ float f(float *x) { return x[threadIdx.x]; } __global__ void k(float *y) { *y = f(y) + f(y + 9); }" },
}

describe("a kernel's PTX", function()
  compiling("says which memory it may read", function()
    for _, case in ipairs(CASES) do
      assert.equal(case[1], reads_of(case[2]), case[2])
    end
  end)

  h.only_if(h.tool "nvcc", "needs nvcc", it, pending)("says the same from nvcc", function()
    assert.equal(CASES[1][1], reads_of(CASES[1][2], "nvcc"))
  end)

  compiling("tells the pointers in a struct apart", function()
    local reads = facts_of "struct S { float *y; long n; float *x; }; __global__ void k(S s) { s.y[s.n] = *s.x; }".reads
    assert.same({ { [16] = true } }, reads.parameters)
  end)

  h.only_if(h.tool "nvcc", "needs nvcc", it, pending)("says which variables hold functions", function()
    local folder = h.folder { ["k.cu"] = [[
      __device__ int f(int x) { return x + 1; }
      __device__ int (*table[2])(int) = { f, f }, (*one)(int) = f, numbers[2] = { 1, 2 }, *pointer = numbers;
      __global__ void k(int *x) { *x = table[*x](*pointer) + one(2); }]] }
    h.output(h.tool "nvcc" .. " -arch=sm_90 -ptx k.cu", folder)
    assert.same({ table = true, one = true }, require("occlua.code.ptx").tables_of_functions(h.read(folder .. "/k.ptx")))
  end)

  compiling("says which arithmetic it uses", function()
    local SQUARE = "#include <cuda_fp16.h>\n__global__ void k(%s *x) { *x = *x * *x; }"
    for type, arithmetic in pairs { int = "none", float = "f32", double = "f64", __half2 = "f16" } do
      assert.equal(arithmetic, facts_of(SQUARE:format(type)).arithmetic)
    end
    assert.equal("tensor_f16", facts_of [[
      __global__ void k(float *d, unsigned a) {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a));
      }]].arithmetic)
  end)
end)
