-- What a card can do at best, which is the scale for a benchmark's speed. Each peak is measured once in a process, when
-- a row first needs it.
local cuda = require "occlua.gpu.cuda"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.module"
local occ = require "occlua"
local statistics = require "occlua.base.statistics"
local text = require "occlua.base.text"

local peaks = {}

local LARGEST_COPY = 1 << 29
local COPY_SAMPLES, WARM_UP_SAMPLES, COPIES_PER_SAMPLE = 25, 10, 4
local FLOPS_PER_ROUND = 2 * 8 * 128 -- of one thread of kernels/peak.cu
local ROUNDS, WAVES, BLOCK = 8, 4, 256

---@alias occlua.PeakKind "copy"|"f32"|"f64"

---@param gpu occlua.Gpu
---@return number gbps of cudaMemcpy within the device, read plus write
local function copy_rate(gpu)
  local size = math.min(LARGEST_COPY, gpu:free_memory() // 4)
  local from <close> = gpu:buffer(occ.random("u8", size))
  local to <close> = gpu:buffer(occ.zeros("u8", size))
  local samples = {}
  for i = 1, COPY_SAMPLES do
    local total_us = cuda.check("copying", native.time_copy(to.memory, from.memory, COPIES_PER_SAMPLE))
    samples[i] = total_us / COPIES_PER_SAMPLE
  end
  return 2 * size / statistics.summarize(samples, WARM_UP_SAMPLES + 1).median / 1e3
end

---@param gpu occlua.Gpu
---@param element "f32"|"f64"
---@return number gflops
local function arithmetic_rate(gpu, element)
  local name = element == "f64" and "multiply_add<double>" or "multiply_add<float>"
  local kernel = occ.compile { file = "occlua:kernels/peak.cu", kernel = name, device = gpu }
  local threads = gpu.sm_count * gpu.max_threads_per_sm * WAVES
  local timing = kernel:time {
    device = gpu,
    grid = threads // BLOCK,
    block = BLOCK,
    args = { occ.zeros(element, 1), 0.5, ROUNDS },
    seconds = 0.1,
  }
  return threads * ROUNDS * FLOPS_PER_ROUND / timing.time_us / 1e3
end

---@type table<string, number> by the GPU's index and the kind
local measured = {}

---@param gpu occlua.Gpu
---@param kind occlua.PeakKind
---@return number rate in GB/s or GFLOP/s
function peaks.of(gpu, kind)
  local key = gpu.index .. kind
  if measured[key] then
    return measured[key]
  elseif kind == "copy" then
    measured[key] = copy_rate(gpu)
  else
    measured[key] = arithmetic_rate(gpu, kind --[[@as "f32"|"f64"]])
  end
  return measured[key]
end

---@param entry occlua.Benchmark
---@param row occlua.BenchRow
---@return occlua.PeakKind? kind of the peak that the row's rate is set against; nil if it has no rate
local function kind_for(entry, row)
  if row.gbps then
    return "copy"
  elseif not row.gflops then
    return nil
  elseif entry.in_double and entry.in_double(row.parameters) then
    return "f64"
  end
  return "f32"
end

---@param kind occlua.PeakKind
---@param rate number
---@return string sentence
local function describe(kind, rate)
  local rounded = text.grouped(math.floor(rate + 0.5))
  if kind == "copy" then
    return ("A copy within the device reaches %s GB/s, read plus write."):format(rounded)
  end
  return ("Multiply-adds in %s reach %s GFLOP/s."):format(kind, rounded)
end

---Gives each row that has a rate its `share_of_peak`.
---@param context occlua.BenchContext
---@param rows occlua.BenchRow[]
---@return string[] notes that state the peaks which were used
function peaks.add_shares(context, rows)
  local used = {}
  for _, row in ipairs(rows) do
    local kind = kind_for(context.entry, row)
    if kind then
      used[kind] = peaks.of(context.gpu, kind)
      row.share_of_peak = (row.gbps or row.gflops) / used[kind]
    end
  end
  return lists.map(maps.keys(used), function(kind) return describe(kind, used[kind]) end)
end

return peaks
