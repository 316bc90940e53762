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
---@param old occlua.Buffer? only the elements that differ from its own count
---@return number largest finite magnitude
function compare.peak(buffer, old)
  local answer = answer_buffer(buffer.gpu)
  helpers.run("peak", buffer, answer:address(), old and old:address() or 0)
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
  return count_differences(buffers.cast(got, integers), buffers.cast(wanted, integers), 0, 0)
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

---@param got occlua.Buffer
---@param wanted occlua.Buffer
---@param count integer of the elements that differ
---@param first integer
---@return string? difference
local function describe(got, wanted, count, first)
  if count > 0 then
    local words = "%d of %d elements differ; element %d, counted from 0, is %s and should be %s"
    return words:format(count, got.count, first, spell_element(got, first), spell_element(wanted, first))
  end
end

---Compares what two runs of one launch left, in bytes or in one type of float.
---@param got occlua.Buffer
---@param wanted occlua.Buffer
---@param tolerance occlua.Tolerance
---@param peak number
---@param ignored integer? a byte that always passes
---@return string? difference
function compare.runs(got, wanted, tolerance, peak, ignored)
  local answer = answer_buffer(got.gpu)
  local rtol, atol = tolerance.rtol or 0, (tolerance.atol or 0) + (tolerance.peak_rtol or 0) * peak
  helpers.run("compare_runs", got, wanted:address(), rtol + 0.0, atol + 0.0, ignored or -1, answer:address())
  local count, complement = table.unpack(answer:read())
  local words = describe(got, wanted, count, ~complement)
  if words and got.type == "u8" then
    return (words:gsub("element", "byte"))
  end
  return words
end

---Compares two buffers as numbers.
---@param got occlua.Buffer
---@param wanted occlua.Buffer of the same count
---@param tolerance occlua.Tolerance
---@param peak number of `wanted`
---@return string? difference
function compare.difference(got, wanted, tolerance, peak)
  local rtol, atol = limits_for(types.by_name[got.type], types.by_name[wanted.type], tolerance, peak)
  return describe(got, wanted, count_differences(got, wanted, rtol, atol))
end

return compare
