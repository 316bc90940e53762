-- Compares buffers on the device, so that only the verdict travels to the host.
local buffers = require "occlua.gpu.buffer"
local helpers = require "occlua.gpu.helpers"
local types = require "occlua.data.types"

local compare = {}

---@class occlua.Tolerance
---@field rtol number? for floats only
---@field atol number?
---@field peak_rtol number? adds this share of the wanted buffer's largest magnitude to `atol`

---@param gpu occlua.Gpu
---@return occlua.Buffer two zeroed words, for a kernel's answer
local function answer_buffer(gpu)
  local answer = buffers.kept(gpu, "answer", "i64", 2)
  buffers.make(answer, { make = "zeros" })
  return answer
end

---@param buffer occlua.Buffer
---@return number largest finite magnitude
function compare.peak(buffer)
  local answer = answer_buffer(buffer.gpu)
  helpers.run("peak", buffer, answer:address())
  return (("<d"):unpack(answer:bytes()))
end

---@param got occlua.Buffer
---@param wanted occlua.Buffer of the same type and count
---@param tolerance occlua.Tolerance
---@param peak number of `wanted`
---@return string? difference
function compare.difference(got, wanted, tolerance, peak)
  local kind = types.by_name[got.type]
  local rtol, atol = 0, tolerance.atol or 0
  if not kind.is_integer then
    rtol = tolerance.rtol or kind.rtol --[[@as number]]
    atol = atol + (tolerance.peak_rtol or 0) * peak
  end
  local answer = answer_buffer(got.gpu)
  helpers.run("compare", got, wanted:address(), rtol + 0.0, atol + 0.0, answer:address())
  local count, complement = table.unpack(answer:read())
  if count == 0 then
    return nil
  end
  local first, format = ~complement, kind.is_integer and "%d" or "%.9g"
  return ("%d of %d elements differ; element %d, counted from 0, is %s and should be %s"):format(
    count,
    got.count,
    first,
    format:format(got[first + 1]),
    format:format(wanted[first + 1])
  )
end

return compare
