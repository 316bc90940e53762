-- Whether a card's clocks are being held down, as NVML says. Where NVML is missing, nothing is said.
local lists = require "occlua.base.lists"
local native = require "occlua.native.gpu"
local system = require "occlua.native.system"

local throttle = {}

---NVML's bits. Idling and clocks that the user has set are among its reasons too, and are no throttling.
local REASONS = {
  { bits = 0x20 | 0x40, words = "its temperature" },
  { bits = 0x4 | 0x80, words = "its power limit" },
  { bits = 0x8, words = "its hardware's protection" },
}

local SECONDS_BETWEEN_ASKING = 0.1 -- an answer can take longer than a row does

---@type { gpu: occlua.Gpu, at: number, bits: integer }?
local latest

---@param bits integer NVML's
---@return { words: string }?
local function reason_in(bits)
  return lists.find(REASONS, function(each) return bits & each.bits ~= 0 end)
end

---@param gpu occlua.Gpu
---@return boolean whether it is throttled at this moment
function throttle.is_on(gpu) return reason_in(native.clock_reasons(gpu.index) or 0) ~= nil end

---Ask right after timing.
---@param gpu occlua.Gpu
---@return string? warning
function throttle.warning(gpu)
  if not latest or latest.gpu ~= gpu or system.now() - latest.at >= SECONDS_BETWEEN_ASKING then
    latest = { gpu = gpu, bits = native.clock_reasons(gpu.index) or 0, at = system.now() }
  end
  local reason = reason_in(latest.bits)
  if reason then
    return ("the card was throttled by %s, so times may be too long, and uneven"):format(reason.words)
  end
end

return throttle
