-- What a card can do at best, as measured: the scale for a benchmark's speed.
local cuda = require "occlua.gpu.cuda"
local native = require "occlua.native.module"
local occ = require "occlua"
local statistics = require "occlua.base.statistics"

local peaks = {}

local FLOPS_PER_ROUND, COPIES = 2 * 8 * 128, 4

---@param gpu occlua.Gpu
---@return number gbps of cudaMemcpy within the device, read plus write
local function copy_rate(gpu)
  local size = math.min(1 << 29, gpu:free_memory() // 4)
  local from <close> = gpu:buffer(occ.random("u8", size))
  local to <close> = gpu:buffer(occ.zeros("u8", size))
  local samples = {}
  for i = 1, 25 do
    samples[i] = cuda.check("copying", native.time_copy(to.memory, from.memory, COPIES)) / COPIES
  end
  return 2 * size / statistics.summarize(samples, 11).median / 1e3
end

---@param gpu occlua.Gpu
---@param name "f32"|"f64"
---@return number gflops
local function arithmetic_rate(gpu, name)
  local kernel = name == "f64" and "multiply_add<double>" or "multiply_add<float>"
  local threads, rounds = gpu.sm_count * gpu.max_threads_per_sm * 4, 8
  local timing = occ.compile { file = "occlua:kernels/peak.cu", kernel = kernel, device = gpu }:time {
    device = gpu,
    grid = threads // 256,
    block = 256,
    args = { occ.zeros(name, 1), 0.5, rounds },
    seconds = 0.1,
  }
  return threads * rounds * FLOPS_PER_ROUND / timing.time_us / 1e3
end

---@type table<string, number>
local known = {}

---@param gpu occlua.Gpu
---@param kind "copy"|"f32"|"f64"
---@return number rate in GB/s or GFLOP/s
function peaks.of(gpu, kind)
  local key = gpu.index .. kind
  known[key] = known[key] or kind == "copy" and copy_rate(gpu) or arithmetic_rate(gpu, kind --[[@as "f32"]])
  return known[key]
end

return peaks
