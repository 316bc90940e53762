-- What a GPU worker holds of a capture, with the methods of tune/stage.lua. Allocations lie where the program had them,
-- and what is left of their pages takes the place of guard zones. Variables lie wherever each job's code has them.
local buffers = require "occlua.gpu.buffer"
local captures = require "occlua.capture"
local compare = require "occlua.gpu.compare"
local cuda = require "occlua.gpu.cuda"
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local modules = require "occlua.gpu.modules"
local placed = require "occlua.gpu.placed"
local regions = require "occlua.gpu.regions"

local captured_stages = {}

local POISON = 0xa5
local GAP_RECIPE = { make = "zeros" } -- what a program most often finds there

---@class occlua.CapturedSlot
---@field recorded occlua.CapturedBuffer
---@field buffer occlua.Buffer
---@field region occlua.Region
---@field is_constant boolean? a variable that no kernel can change

---@class occlua.CapturedStage
---@field slots occlua.CapturedSlot[]
---@field package gpu occlua.Gpu
---@field package folder string
---@field package gaps occlua.Region[]
---@field package code { image: string }?
local Stage = {}
Stage.__index = Stage

---@param self occlua.CapturedStage
---@param buffer occlua.Buffer
---@param recorded occlua.CapturedBuffer
---@param is_after boolean? what it held after the launch, if that differs
local function load(self, buffer, recorded, is_after)
  local name, offset, hash = captures.BEFORE, recorded.offset, recorded.before
  if is_after and recorded.after then
    name, offset, hash = captures.AFTER, recorded.after_offset, recorded.after
  end
  if cuda.check("loading the capture", buffer.memory:load(self.folder .. "/" .. name, offset)) ~= hash then
    captures.refuse_damaged(self.folder, "%s was changed", name)
  end
end

---@param self occlua.CapturedStage
---@param recorded occlua.CapturedBuffer
---@param is_after boolean?
---@return occlua.Buffer copy to be freed
local function loaded_copy(self, recorded, is_after)
  local copy = buffers.allocate(self.gpu, "u8", recorded.size)
  load(self, copy, recorded, is_after)
  return copy
end

---Only what has to be restored often is kept twice on the device.
---@param self occlua.CapturedStage
---@param recorded occlua.CapturedBuffer
---@param buffer occlua.Buffer? nil for a variable
---@param place integer
---@return occlua.CapturedSlot
local function new_slot(self, recorded, buffer, place)
  local region = { buffer = buffer, place = place }
  if recorded.poisoned then
    region.recipe = { make = "fill", bytes = string.char(POISON) }
  elseif recorded.symbol or recorded.after then
    region.original = loaded_copy(self, recorded)
  else
    region.load = function(into) load(self, into, recorded) end
  end
  return { recorded = recorded, buffer = buffer, region = region }
end

---@param gpu occlua.Gpu that has no context yet
---@param capture { folder: string, buffers: occlua.CapturedBuffer[] }
---@return occlua.CapturedStage
function captured_stages.new(gpu, capture)
  local allocations = lists.filter(capture.buffers, function(recorded) return not recorded.symbol end)
  local buffer_of, gaps = placed.allocate(gpu, allocations)
  local self = setmetatable({ gpu = gpu, folder = capture.folder, slots = {} }, Stage)
  self.gaps = lists.map(gaps, function(gap) return { buffer = gap, recipe = GAP_RECIPE } end)
  for place, recorded in ipairs(capture.buffers) do
    self.slots[place] = new_slot(self, recorded, buffer_of[recorded], place)
  end
  return self
end

---@return boolean
function Stage.lacks_parts_of() return false end

---@return occlua.Region[] regions that a kernel can change
function Stage:regions()
  local all = lists.concat(self.gaps)
  for _, slot in ipairs(self.slots) do
    if slot.buffer and not slot.is_constant then
      table.insert(all, slot.region)
    end
  end
  return all
end

---@param self occlua.CapturedStage
---@param job occlua.Runnable
local function find_variables(self, job)
  for place, slot in ipairs(self.slots) do
    local symbol, size = job.captured_variables[place], slot.recorded.size
    if slot.recorded.symbol then
      if slot.buffer then
        slot.buffer:free()
      end
      if symbol then
        slot.buffer = buffers.over(self.gpu, "u8", size, modules.variable(self.gpu, self.code, symbol))
      else -- the code lacks it, so nothing will touch this
        slot.buffer = buffers.allocate(self.gpu, "u8", size)
      end
      slot.is_constant = symbol ~= nil and not job.variables[symbol]
      slot.region = { buffer = slot.buffer, original = slot.region.original, place = place, symbol = symbol }
    end
  end
end

---@param self occlua.CapturedStage
---@param slot occlua.CapturedSlot of a variable
local function fill_variable(self, slot)
  local original = slot.region.original --[[@as occlua.Buffer]]
  for _, pointer in ipairs(slot.recorded.pointers or {}) do
    local address = ("<i8"):pack(self.slots[pointer.buffer].buffer:address() + pointer.at)
    cuda.check("filling a variable", original.memory:write(pointer.offset, address))
  end
  cuda.check("filling a variable", slot.buffer.memory:copy(0, original.memory))
  slot.region.is_intact = true
end

---@param job occlua.Runnable
---@return occlua.Workload
function Stage:load(job)
  if self.code then
    modules.unload(self.code)
  end
  self.code = { image = job.image }
  find_variables(self, job)
  for _, slot in ipairs(self.slots) do
    if slot.recorded.symbol then
      fill_variable(self, slot)
    end
  end
  regions.restore(self:regions())
  return launch.prepare(self.gpu, self.code, job.bound, lists.map(self.slots, function(slot) return slot.buffer end))
end

---@return occlua.StrayWrite? stray after `regions.changed` has looked
function Stage:stray_write()
  local gap = lists.find(self.gaps, function(region) return not region.is_intact end)
  if not gap then
    return nil
  end
  local count, first = regions.difference(gap)
  local address = gap.buffer:address() + first
  local function distance(place)
    local recorded = self.slots[place].recorded
    return math.max(recorded.address - address, address - recorded.address - recorded.size)
  end
  local nearest = lists.least(lists.map(self.slots, function(slot) return slot.region.place end), 1, distance)[1]
  local recorded = self.slots[nearest].recorded
  local words = "%d bytes were written outside it, the first at byte %d; its length is %d"
  return { buffer = nearest, words = words:format(count, address - recorded.address, recorded.size) }
end

---@param buffer occlua.Buffer of bytes
---@param name string? a type
---@return occlua.Buffer
local function seen_as(buffer, name) return name and buffers.cast(buffer, name) or buffer end

---What an output should hold: what it did in the program, or else what the shipped code has just made of the poison.
---@param place integer
---@param output occlua.CheckedBuffer
---@return occlua.Expected
function Stage:expect(place, output)
  local slot = self.slots[place]
  if slot.recorded.poisoned then
    return { buffer = buffers.copy(slot.buffer), peak = 0 }
  end
  local wanted, peak = loaded_copy(self, slot.recorded, true), 0
  if output.type then -- an allocation may hold much else than this launch's results
    peak = compare.peak(seen_as(wanted, output.type), slot.region.original)
  end
  return { buffer = wanted, peak = peak }
end

---@param output occlua.CheckedBuffer
---@param expected occlua.Expected
---@param tolerance occlua.Tolerance
---@return string? difference
function Stage:difference(output, expected, tolerance)
  local got, wanted = seen_as(self.slots[output.buffer].buffer, output.type), seen_as(expected.buffer, output.type)
  return compare.runs(got, wanted, tolerance, expected.peak)
end

---The poison is sound only if what the shipped code wrote over it is what the program had there.
---@param output occlua.CheckedBuffer
---@return string? difference
function Stage:difference_under_poison(output)
  local slot = self.slots[output.buffer]
  if not slot.recorded.poisoned then
    return nil
  end
  local recorded <close> = loaded_copy(self, slot.recorded)
  return compare.runs(slot.buffer, recorded, {}, 0, POISON)
end

return captured_stages
