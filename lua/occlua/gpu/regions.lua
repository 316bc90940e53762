-- A region is device memory whose first contents are known: a buffer, a guard zone or a variable. A checksum tells
-- whether a kernel has changed it, so no copy is kept of what a recipe can make again.
local buffers = require "occlua.gpu.buffer"
local compare = require "occlua.gpu.compare"
local helpers = require "occlua.gpu.helpers"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local types = require "occlua.data.types"

local regions = {}

local SUMS_AT_ONCE = 256
local LEAST_PART_SIZE, SMALL_SHARE = 64 << 10, 0.25 -- of the part of a region that is restored alone

---@class occlua.Region
---@field buffer occlua.Buffer
---@field recipe occlua.Recipe? that makes its first contents
---@field original occlua.Buffer? or else a copy of them
---@field load (fun(into: occlua.Buffer))? or else what reads them from a file, until a copy is needed
---@field checksum integer? of its first contents
---@field is_intact boolean? it is known to hold them
---@field place integer? among a job's buffers, if it is one
---@field symbol string? if it is a variable

---@param all occlua.Region[] on one GPU
---@return integer[] checksums of what they hold now
function regions.checksums(all)
  local checksums = {}
  for first = 1, #all, SUMS_AT_ONCE do
    local count = math.min(SUMS_AT_ONCE, #all - first + 1)
    local sums = buffers.kept(all[1].buffer.gpu, "checksums", "i64", SUMS_AT_ONCE)
    buffers.make(sums, { make = "zeros" })
    for i = 0, count - 1 do
      helpers.run("checksum", all[first + i].buffer, sums:address() + 8 * i)
    end
    lists.append(checksums, sums:read(1, count))
  end
  return checksums
end

---@param region occlua.Region
---@param into occlua.Buffer? the region's own memory by default
---@return occlua.Workload workload that writes its first contents
function regions.restoring(region, into)
  into = into or region.buffer
  if region.load and not region.original then
    region.original = buffers.allocate(into.gpu, into.type, into.count)
    region.load(region.original)
  end
  if region.original then
    return helpers.prepare("copy", into, region.original:address())
  end
  return buffers.making(into, region.recipe)
end

---@param all occlua.Region[] that hold their first contents now
local function note_checksums(all)
  local unknown = lists.filter(all, function(region) return not region.checksum end)
  for i, checksum in ipairs(regions.checksums(unknown)) do
    unknown[i].checksum = checksum
  end
end

---Gives each region its first contents, unless it is known to have them.
---@param all occlua.Region[]
function regions.restore(all)
  for _, region in ipairs(all) do
    if not region.is_intact and region.load and not region.original then
      region.load(region.buffer)
    elseif not region.is_intact then
      launch.enqueue(regions.restoring(region), "preparing data")
    end
    region.is_intact = true
  end
  note_checksums(all)
end

---A region whose first contents are what a buffer holds now. Free its `original` afterwards.
---@param buffer occlua.Buffer
---@return occlua.Region
function regions.of_present(buffer) return { buffer = buffer, original = buffers.copy(buffer), is_intact = true } end

---@param all occlua.Region[] that were restored before the latest run
---@return occlua.Region[] changed by it, which are no longer intact
function regions.changed(all)
  local changed = {}
  for i, checksum in ipairs(regions.checksums(all)) do
    if checksum ~= all[i].checksum then
      all[i].is_intact = false
      table.insert(changed, all[i])
    end
  end
  return changed
end

---@param region occlua.Region
---@return occlua.Buffer copy of its first contents, to be freed
local function first_contents(region)
  local copy = buffers.allocate(region.buffer.gpu, region.buffer.type, region.buffer.count)
  launch.enqueue(regions.restoring(region, copy), "preparing data")
  return copy
end

---@param region occlua.Region
---@return integer count of its elements that differ from its first contents in any bit
---@return integer first of those, counted from 0
function regions.difference(region)
  local original <close> = first_contents(region)
  local count, first = compare.bits(region.buffer, original)
  return count, first
end

---Restoring all of a large region for the sake of a small part would push other data out of L2.
---@param region occlua.Region that has changed
---@return occlua.Region? part that holds all the changes, if that is small; free its `original` afterwards
function regions.changed_part(region)
  local buffer, size = region.buffer, types.by_name[region.buffer.type].size
  if SMALL_SHARE * buffer.count * size < LEAST_PART_SIZE then
    return nil
  end
  local original <close> = first_contents(region)
  local differing, first, last = compare.bits(buffer, original)
  local unit = LEAST_PART_SIZE // size
  local start = first // unit * unit
  local count = math.min(buffer.count, (last // unit + 1) * unit) - start
  if differing > 0 and count <= SMALL_SHARE * buffer.count then
    local kept = buffers.copy(buffers.part(original, start, count))
    return { buffer = buffers.part(buffer, start, count), original = kept }
  end
end

return regions
