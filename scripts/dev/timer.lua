-- Sets k:time against the mean of a long batch of launches, as a plain CUDA program measures it.
-- It needs a GPU and nvcc: occlua scripts/dev/timer.lua
local files = require "occlua.files"
local occ = require "occlua"
local shell = require "occlua.shell"

local HOST = [[
#include <stdio.h>
int main(int, char **argv) {
  int n = atoi(argv[1]), m = atoi(argv[2]), launches = atoi(argv[3]);
  float4 *data[4];
  float *host = new float[4 * n], milliseconds;
  for (auto &buffer : data) {
    for (int i = 0; i < 4 * n; i++) host[i] = rand() / (RAND_MAX + 1.0);
    cudaMalloc(&buffer, 16L * n);
    cudaMemcpy(buffer, host, 16L * n, cudaMemcpyDefault);
  }
  cudaEvent_t start, stop;
  cudaEventCreate(&start), cudaEventCreate(&stop);
  for (int i = -10; i < launches; i++) {
    if (i == 0) cudaEventRecord(start);
    hermite<<<n / 1024, 128>>>(data[0], data[1], data[2], data[3], n, m, 0.01f);
  }
  cudaEventRecord(stop), cudaEventSynchronize(stop), cudaEventElapsedTime(&milliseconds, start, stop);
  printf("%f", 1e3 * milliseconds / launches);
  return cudaGetLastError();
}]]

---@param argv string[]
---@return string
local function run(argv)
  local status, output = shell.run(argv)
  return status == 0 and output or error(output)
end

local gpu, rows = occ.gpu(), {}
local scratch <close> = files.scratch()
local source, program = scratch.path .. "/batch.cu", scratch.path .. "/batch"
files.write(source, files.read "occlua:kernels/hermite.cu" .. HOST)
for _, cap in ipairs { 96, 216 } do
  local nvcc = assert(require("occlua.compile.toolkit").nvcc(), "this needs nvcc").path
  run { nvcc, "-arch=" .. gpu.arch, "-maxrregcount=" .. cap, "-o", program, source }
  local k = occ.compile { file = "occlua:kernels/hermite.cu", max_registers = cap }
  for _, size in ipairs { { 1 << 19, 128 }, { 1 << 21, 1024 } } do
    local n, m = size[1], size[2]
    local args = {
      occ.zeros("f32", 4 * n),
      occ.zeros("f32", 4 * n),
      occ.random("f32", 4 * n),
      occ.random("f32", 4 * n),
      n,
      m,
      0.01,
    }
    local time_us = k:time { grid = n // 1024, block = 128, args = args }.time_us
    local launches = math.ceil(3e5 / time_us)
    local batches = {}
    for i = 1, 5 do -- each in a process of its own, with its own placing of memory
      batches[i] = tonumber(run { program, tostring(n), tostring(m), tostring(launches) })
    end
    table.sort(batches)
    local batch_us = batches[3]
    rows[#rows + 1] = {
      max_registers = cap,
      time_us = time_us,
      launches = launches,
      batch_us = batch_us, least = batches[1], most = batches[5],
      difference = ("%+.2f%%"):format(100 * (time_us / batch_us - 1)),
    }
  end
end
print(gpu.name)
print(occ.table(rows, { "max_registers", "time_us", "launches", "batch_us", "least", "most", "difference" }))
