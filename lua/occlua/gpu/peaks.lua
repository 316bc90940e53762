-- The most that a card can do, from its highest clocks and the widths of its units. No real kernel reaches these, so a
-- rate above one is a sign that the work wasn't done, or not from memory.
local peaks = {}

---Floating-point operations in a clock of one SM, counting a multiply-add as two, from NVIDIA's programming guide and
---architecture papers. `tensor` is for dense matrices of 16-bit floats. Those of f32 follow from the device's cores.
local UNITS = {
  ["7.5"] = { f16 = 256, f64 = 4, tensor = 1024 },
  ["8.0"] = { f16 = 512, f64 = 64, tensor = 2048, tensor_f64 = 128 },
  ["8.6"] = { f16 = 256, f64 = 4, tensor = 1024 },
  ["8.9"] = { f16 = 256, f64 = 4, tensor = 1024 },
  ["9.0"] = { f16 = 512, f64 = 128, tensor = 4096, tensor_f64 = 256 },
  ["10.0"] = { f16 = 256, f64 = 128, tensor = 8192, tensor_f64 = 128 },
  ["12.0"] = { f16 = 256, f64 = 4, tensor = 1024 },
}
local TENSOR_SCALES = { tensor_tf32 = 0.5, tensor_f16 = 1, tensor_8 = 2, tensor_4 = 4 }

local WORDS = {
  tensor_f64 = "f64 on tensor cores",
  tensor_tf32 = "tf32 on tensor cores",
  tensor_f16 = "16-bit floats on tensor cores",
  tensor_8 = "8-bit types on tensor cores",
  tensor_4 = "4-bit types on tensor cores",
}

---@param gpu occlua.Gpu
---@param arithmetic occlua.Arithmetic
---@return number? operations in a clock of one SM; nil where they aren't known
local function per_clock(gpu, arithmetic)
  local units = UNITS[gpu.cc] or {}
  if arithmetic == "f32" then
    return gpu.cores_per_sm and 2 * gpu.cores_per_sm
  elseif TENSOR_SCALES[arithmetic] then
    return units.tensor and TENSOR_SCALES[arithmetic] * units.tensor
  end
  return units[arithmetic]
end

---@class occlua.Peak
---@field rate number
---@field unit "GB/s"|"GFLOP/s"
---@field of string what it is the peak of

---@param gpu occlua.Gpu
---@return occlua.Peak?
function peaks.of_memory(gpu)
  if gpu.bandwidth_gbps then
    return { rate = gpu.bandwidth_gbps, unit = "GB/s", of = "its memory" }
  end
end

---@param gpu occlua.Gpu
---@param arithmetic occlua.Arithmetic
---@return occlua.Peak?
function peaks.of_arithmetic(gpu, arithmetic)
  if arithmetic == "none" then -- integer operations are no faster than those of f32
    arithmetic = "f32"
  end
  local operations, clock_khz = per_clock(gpu, arithmetic), gpu.properties.clock_khz
  if operations and clock_khz > 0 then
    local rate = operations * gpu.sm_count * clock_khz / 1e6
    return { rate = rate, unit = "GFLOP/s", of = WORDS[arithmetic] or arithmetic }
  end
end

return peaks
