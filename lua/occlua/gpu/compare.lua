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
---@return occlua.Buffer three zeroed words, for a kernel's answer
local function answer_buffer(gpu)
  local answer = buffers.kept(gpu, "answer", "i64", 3)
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
---@param wanted occlua.Buffer of the same count
---@param rtol number
---@param atol number
---@return integer count of the elements that differ
---@return integer first of them, counted from 0
---@return integer last
local function count_differences(got, wanted, rtol, atol)
  local answer, wanted_type = answer_buffer(got.gpu), types.by_name[wanted.type].code
  helpers.run("compare", got, wanted:address(), wanted_type, rtol + 0.0, atol + 0.0, answer:address())
  local count, complement, last = table.unpack(answer:read())
  return count, ~complement, last
end

---Compares two buffers of one type as bits, so that a NaN equals itself.
---@param got occlua.Buffer
---@param wanted occlua.Buffer
---@return integer count of the elements that differ
---@return integer first of them, counted from 0
---@return integer last
function compare.bits(got, wanted)
  local integers = "u" .. 8 * types.by_name[got.type].size
  local function as_bits(buffer) return buffers.over(buffer.gpu, integers, buffer.count, buffer.memory) end
  return count_differences(as_bits(got), as_bits(wanted), 0, 0)
end

---Of two types, the coarser decides.
---@param a occlua.Type
---@param b occlua.Type
---@param tolerance occlua.Tolerance
---@param peak number
---@return number rtol
---@return number atol
local function limits_for(a, b, tolerance, peak)
  local atol = tolerance.atol or 0
  if a.is_integer and b.is_integer then
    return 0, atol
  elseif a ~= b then -- what is too small for one of them rounds to 0 there
    atol = atol + math.max(a.tiniest or 0, b.tiniest or 0)
  end
  return tolerance.rtol or math.max(a.rtol or 0, b.rtol or 0), atol + (tolerance.peak_rtol or 0) * peak
end

---@param buffer occlua.Buffer
---@param index integer counted from 0
---@return string
local function spell_element(buffer, index)
  local format = types.by_name[buffer.type].is_integer and "%d" or "%.9g"
  return format:format(buffer[index + 1])
end

---Compares two buffers as numbers.
---@param got occlua.Buffer
---@param wanted occlua.Buffer of the same count
---@param tolerance occlua.Tolerance
---@param peak number of `wanted`
---@return string? difference
function compare.difference(got, wanted, tolerance, peak)
  local rtol, atol = limits_for(types.by_name[got.type], types.by_name[wanted.type], tolerance, peak)
  local count, first = count_differences(got, wanted, rtol, atol)
  if count > 0 then
    local words = "%d of %d elements differ; element %d, counted from 0, is %s and should be %s"
    return words:format(count, got.count, first, spell_element(got, first), spell_element(wanted, first))
  end
end

return compare
