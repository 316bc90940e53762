-- Stalls by line on a real card, for kernels whose source leaves no doubt where they wait.
local h = require "support.helpers"
local occ = require "occlua"
local toolkit = require "occlua.compile.toolkit"

local on_gpu = toolkit.nvdisasm() and toolkit.cupti() and h.on_gpu(it, pending) or pending

local COUNT = 1 << 26

local SOURCE = [[
__global__ void copy(float4 *y, const float4 *x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = x[i]; // the compiler gives this load the line of the store
  y[i] = v;
}
__global__ void divide(float *y, const float *x, long long by) {
  long long v = x[threadIdx.x] + 1e18f;
  for (int k = 0; k < 200; k++)
    v += v / by;
  y[blockIdx.x * blockDim.x + threadIdx.x] = v;
}]]

local function explain(kernel, grid, ...)
  local args = { occ.zeros("f32", COUNT), occ.fill("f32", COUNT, 1), ... }
  local plan = { source = SOURCE, kernel = kernel, launch = { grid = grid, block = 256 }, args = args }
  local t, explained = occ.explain { file = plan }
  return t:where { finding = "stalls" }, explained.kernels[1], table.concat(explained.notes, " ")
end

describe("explain on a real card", function()
  on_gpu("finds a copy waiting for its load, and bound by the memory", function()
    local stalls, kernel, notes = explain("copy", COUNT // 4 // 256)
    if notes:find "administrator" then
      return pending(notes)
    end
    assert.is_true(#stalls > 0, notes)
    assert.equal(4, stalls[1].line)
    assert.is_true(stalls[1].amount > 70)
    h.has(stalls[1].advice, "long_scoreboard")
    h.has(kernel.bound, "the memory's bandwidth")
  end)

  on_gpu("gives the time in the compiler's own routine to the line that calls it", function()
    local stalls, kernel, notes = explain("divide", 16, 1000003)
    if notes:find "administrator" then
      return pending(notes)
    end
    assert.same({ 9 }, stalls:column "line", notes)
    assert.is_true(stalls[1].amount > 50)
    assert.same({}, kernel.notes)
    h.has(kernel.bound, "its grid")
  end)
end)
