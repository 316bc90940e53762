-- A buffer between two guard zones, in one allocation. A kernel that writes just outside the buffer changes a zone, and
-- not whatever lies next to it.
local buffers = require "occlua.gpu.buffer"
local regions = require "occlua.gpu.regions"
local types = require "occlua.data.types"

local guards = {}

local SMALLEST_ZONE, LARGEST_ZONE = 64 << 10, 1 << 20 -- bytes; each a multiple of any alignment
local FIRST_SEED = -1 << 48 -- far from those of any other recipe

---@class occlua.Guarded
---@field whole occlua.Buffer the allocation
---@field buffer occlua.Buffer what the kernel is given
---@field before occlua.Region
---@field after occlua.Region

---Each zone has values of its own, so that copying one into another shows. They are small, so that adding to them
---shows and reading them does no harm, and floats have both signs, so that a clamp or an absolute value shows.
---@param kind occlua.Type
---@param seed integer
---@return table recipe
local function pattern(kind, seed)
  if kind.is_integer then
    return { make = "random", first = 1, second = 127, seed = seed }
  end
  return { make = "random", first = -64.0, second = 64.0, seed = seed }
end

---@param gpu occlua.Gpu
---@param name string a type
---@param count integer
---@param number integer that no other guarded buffer of the launch has
---@return occlua.Guarded guarded whose zones have yet to be restored
function guards.allocate(gpu, name, count, number)
  local kind = types.by_name[name]
  local zone_bytes = math.min(LARGEST_ZONE, SMALLEST_ZONE * (1 + count * kind.size // LARGEST_ZONE))
  local zone = zone_bytes // kind.size
  local whole = buffers.allocate(gpu, name, count + 2 * zone)
  return {
    whole = whole,
    buffer = buffers.part(whole, zone, count),
    before = { buffer = buffers.part(whole, 0, zone), recipe = pattern(kind, FIRST_SEED - 2 * number) },
    after = { buffer = buffers.part(whole, zone + count, zone), recipe = pattern(kind, FIRST_SEED - 2 * number - 1) },
  }
end

---@param count integer
---@return string
local function elements(count) return count == 1 and "1 element was" or count .. " elements were" end

---@param guarded occlua.Guarded after `regions.changed` has looked at its zones
---@return string? words about a write outside it
function guards.stray_write(guarded)
  local length = guarded.buffer.count
  if not guarded.after.is_intact then
    local count, first = regions.difference(guarded.after)
    local words = "%s written past its end, the first at offset %d; its length is %d"
    return words:format(elements(count), length + first, length)
  elseif not guarded.before.is_intact then
    local count, first = regions.difference(guarded.before)
    local offset = first - guarded.before.buffer.count
    return ("%s written before its start, the first at offset %d"):format(elements(count), offset)
  end
end

return guards
