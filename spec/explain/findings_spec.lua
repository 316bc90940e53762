local h = require "support.helpers"
local lists = require "occlua.base.lists"
local occ = require "occlua"
local random = require "occlua.base.random"
local support = require "explain.support"

local explaining = support.only_with_tools(it, pending)

local function marked_in(source)
  local places, number = {}, 0
  for line in source:gmatch "([^\n]*)\n" do
    number = number + 1
    local kind = line:match "// <%- ([%w_]+)$"
    places[#places + 1] = kind and number .. " " .. kind
  end
  return places
end

local function explain_text(source) return occ.explain { file = h.file("k.cu", source), arch = "sm_90" } end

describe("occ.explain", function()
  for _, arch in ipairs { "sm_86", "sm_90", "sm_120" } do
    explaining("finds the planted causes of smooth.cu on " .. arch .. ", and no decoy", function()
      local t = occ.explain { file = support.SMOOTH, arch = arch }
      assert.same(support.PLANTED, support.places(t))
      assert.same({ 26, 1 }, { t[1].line, t[1].loop_depth })
      local held = t:where { finding = "registers" }[1].amount
      assert.is_true(held >= 48 and held <= 52, held)
    end)
  end

  explaining("says how many registers have to go for the next step of occupancy", function()
    local _, log = support.built "-cubin -arch=sm_90 -Xptxas -v smooth.cu"
    local registers = tonumber(log:match "Used (%d+) registers")
    local t = occ.explain { file = support.SMOOTH, device = "h100", block = 256 }
    -- Five blocks of 256 threads share 65,536 registers, in units of 8 for a thread.
    local words = ("%d of the kernel's %d registers have to go"):format(registers - 48, registers)
    h.has(t:where { finding = "registers" }[1].advice, words, "from 50% to 62.5%")
  end)

  explaining("finds each marked line of causes.cu and no other, and names the causes", function()
    local t = occ.explain { file = support.CAUSES, arch = "sm_90" }
    assert.same(marked_in(h.read(support.CAUSES)), support.places(t))
    h.has(table.concat(t:column "advice"), "Use powf", "The macro SCALE has the double 0.3", "Write (float)M_PI",
      "rate is declared as a double", "Write 1e-3f", "fibonacci calls itself", "-DNDEBUG", "printf is", "malloc or new")
  end)

  explaining("finds an array that is reached through a pointer", function()
    local t = explain_text [[__global__ void k(float *y, int n) {
      float a[32];
      for (int i = 0; i < 32; i++) a[i] = y[i];
      y[50] = (n > 3 ? a : y)[n];
    }]]
    assert.same({ "3 local_array" }, support.places(t))
    h.has(t[1].advice, "through a pointer")
  end)

  explaining("finds the memory of alloca, which no stack frame counts, with nvdisasm or without", function()
    local source = h.file("k.cu", [[__global__ void k(float *y, const int *bin, int n) {
      float *copy = (float *)alloca(n * sizeof(float));
      for (int i = 0; i < n; i++) copy[i] = y[i];
      y[threadIdx.x] = copy[*bin];
    }]])
    for _, program in ipairs { "occlua", support.with_nvdisasm(nil) } do
      local rows = h.json(("%s explain %s --arch sm_90 --format json"):format(program, source))
      assert.same({ "3 local_array", "4 local_array" }, support.places(rows))
      h.has(rows[1].advice, "alloca")
    end
  end)

  explaining("tells a structure whose address is passed on from an indexed array", function()
    local t = explain_text [[__device__ __noinline__ void fill(float3 *v, float *y) {
      v->x = y[0]; v->y = y[1]; v->z = y[2]; }
    __global__ void k(float *y, float *z) {
      float3 v, w;
      fill(&v, y);
      fill(&w, z);
      y[0] = v.x + v.y + v.z + w.x * w.y * w.z;
    }]]
    assert.is_true(#t > 0)
    for row in t:rows() do
      assert.is_nil(row.advice:find "indexed at run time", row.advice)
    end
  end)

  explaining("says that a loop's head stands for what is worked out ahead of its body", function()
    local t = explain_text [[
__global__ void __maxnreg__(32) k(float *y, const float *x, int n, int m) {
  float sum = 0;
  for (int turn = 0; turn < n; turn++) {
#pragma unroll
    for (int i = 0; i < 48; i++)
      sum += x[turn + (threadIdx.x * (i + 3) ^ m) * (m + i)];
  }
  y[threadIdx.x] = sum;
}]]
    h.has(t:where { finding = "registers", line = 3 }[1].advice, "This loop's counters", "Unroll this loop")
  end)

  explaining("blames no division on the kernel above", function()
    local t = explain_text [[
__global__ void a(float *x, float d) {
  x[0] = x[1] / d;
}
__global__ void b(float *x, size_t w, size_t n) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  size_t row = i / w;
  size_t column = i % w;
  x[column * n + row] = 1;
}
]]
    assert.is_true(#t > 0)
    for row in t:rows() do
      assert.is_true(row.line == 6 or row.line == 7, row.line)
    end
  end)

  for _, cap in ipairs { 32, 255 } do
    explaining(("gives spills their lines under a cap of %d, with the bytes of ptxas's log"):format(cap), function()
      local folder = h.folder { ["k.cu"] = ([[#define N %d
        __global__ void k(float *y, int n) { y += threadIdx.x * N; float a[N]; _Pragma("unroll") for (int i = 0; i < N; i++) a[i] = y[i];
        _Pragma("unroll 1") while (n--) _Pragma("unroll") for (int i = 0; i < N; i++) a[i] = a[i] * a[(i + 7) %% N] + n;
        _Pragma("unroll") for (int i = 0; i < N; i++) y[i] = a[i]; }]]):format(cap + 16) }
      local line = "%s -cubin -lineinfo -arch=sm_90 -Xptxas -v -maxrregcount=%d k.cu"
      local _, log = h.output(line:format(h.tool "nvcc", cap), folder)
      local stored, loaded = log:match "(%d+) bytes spill stores, (%d+) bytes spill loads"
      local t = occ.explain { file = folder .. "/k.cubin" }
      local spills, bytes = t:where { finding = "spills" }, 0
      for row in spills:rows() do
        bytes = bytes + row.amount
      end
      assert.equal(tonumber(stored) + tonumber(loaded), bytes)
      assert.same({ 3, 1 }, { spills[1].line, spills[1].loop_depth })
      assert.equal(0, #t:where { finding = "local_array" })
      assert.equal(3, t:where { finding = "registers" }[1].line)
    end)
  end

  explaining("puts causes on their lines and at their loop depths in 20 seeded kernels", function()
    local STATEMENTS = {
      { "y[@] = y[@ + 1] * 0.37;", "double" },
      { "y[@] = (size_t)y[@ + 1] % wide[@];", "division" },
      { "y[@] = y[@ + 1] * 0.37f;" },
      { "y[@] = (int)y[@ + 1] % 7;" },
      { "y[@] = cosf(y[@ + 1]);" },
    }
    local r, source, expected = random.new(16), {}, {}
    for kernel = 1, 20 do
      table.insert(source, ("__global__ void k%d(volatile float *y, volatile size_t *wide, int n) {"):format(kernel))
      for place = 1, 3 do
        local statement, depth = r:pick(STATEMENTS), r:integer(0, 2)
        for level = 1, depth do
          table.insert(source, (('_Pragma("unroll 1") for (int @ = 0; @ < n; @++)'):gsub("@", "i" .. level)))
        end
        table.insert(source, (statement[1]:gsub("@", place * 2)))
        expected[#source] = statement[2] and statement[2] .. " " .. depth
      end
      table.insert(source, "}")
    end
    local found = {}
    for row in explain_text(table.concat(source, "\n")):rows() do
      found[row.line] = row.finding .. " " .. row.loop_depth
    end
    assert.same(expected, found)
  end)

  explaining("puts a cause in a loop before the same cause outside it", function()
    local t = explain_text [[__global__ void k(float *y, int n) {
      y[0] *= 0.3;
      for (int i = 1; i < n; i++) y[i] *= 0.7;
    }]]
    assert.same({ 3, 2 }, lists.concat(t:column "line"))
  end)
end)
