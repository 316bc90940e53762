-- Compares buffers on the device.
local buffers = require "occlua.gpu.buffer"
local helpers = require "occlua.gpu.helpers"

local compare = {}

local DEFAULT_RTOL = { f16 = 2e-3, bf16 = 2e-2, f32 = 1e-5, f64 = 1e-12 }

---@class occlua.Tolerance
---@field rtol number? for floats only
---@field atol number?
---@field peak_rtol number? adds this share of the wanted buffer's largest magnitude to `atol`

---@type table<occlua.Gpu, occlua.Buffer>
local scratch = {}

---@param gpu occlua.Gpu
---@return occlua.Buffer two zeroed words
local function zeroed(gpu)
  if not (scratch[gpu] and scratch[gpu].memory:address()) then
    scratch[gpu] = buffers.allocate(gpu, "i64", 2)
  end
  buffers.make(scratch[gpu], { make = "zeros" })
  return scratch[gpu]
end

---@param buffer occlua.Buffer
---@return number largest finite magnitude
function compare.peak(buffer)
  local result = zeroed(buffer.gpu)
  helpers.run("peak", buffer, result:address())
  return (("<d"):unpack(result:bytes()))
end

---@param got occlua.Buffer
---@param wanted occlua.Buffer of the same type and count
---@param tolerance occlua.Tolerance
---@param peak number of `wanted`
---@return string? difference
function compare.difference(got, wanted, tolerance, peak)
  local is_float, result = DEFAULT_RTOL[got.type], zeroed(got.gpu)
  local rtol = is_float and (tolerance.rtol or DEFAULT_RTOL[got.type]) or 0
  local atol = (tolerance.atol or 0) + (is_float and (tolerance.peak_rtol or 0) * peak or 0)
  helpers.run("compare", got, wanted:address(), rtol + 0.0, atol + 0.0, result:address())
  local wrong, first = table.unpack(result:read())
  if wrong > 0 then
    local format = is_float and "%.9g" or "%d"
    return ("%d of %d elements differ; element %d, counted from 0, is %s and should be %s"):format(
      wrong,
      got.count,
      ~first,
      format:format(got[~first + 1]),
      format:format(wanted[~first + 1])
    )
  end
end

return compare
