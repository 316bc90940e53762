-- The Chrome trace that torch.profiler exports. It has only the sum of a kernel's shared memory, and nothing of its
-- stack, barriers, cluster or carveout.
local events = require "occlua.formats.profilers.torch.events"
local facts = require "occlua.formats.profilers.common.facts"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local tally = require "occlua.formats.profilers.common.tally"
local values = require "occlua.base.values"

local HEAD_SIZE = 1 << 14

---@class occlua.TorchCard
---@field card any
---@field cc string?
---@field sm_count any

---@param text string
---@return boolean
local function recognises(text)
  if text:find "^%s*%[%s*{" then
    return text:sub(1, HEAD_SIZE):find '"ph"%s*:' ~= nil
  elseif text:find '^%s*{%s*"' then -- one that was cut short may have only its first keys
    return (text:find('"traceEvents"', 1, true) or text:find('"deviceProperties"', 1, true)) ~= nil
  end
  return false
end

---@param properties table<string, any> of one device
---@return occlua.TorchCard
local function card_of(properties)
  local card = { card = properties.name, sm_count = properties.numSms }
  local major, minor = values.count(properties.computeMajor), values.count(properties.computeMinor)
  if major and minor then
    card.cc = ("%d.%d"):format(major, minor)
  end
  return card
end

---These are read first, as they may stand after the events. A mistake in them is raised when the events are read.
---@param path string
---@param text string
---@return table<any, occlua.TorchCard> cards by the number of the device
local function cards_in(path, text)
  local _, key_end = text:find('"deviceProperties"', 1, true)
  local list = key_end and text:match("^%s*:%s*(%b[])", key_end + 1)
  local decoded = list and problem.try(json.decode, list, path)
  local cards = {}
  for i, properties in ipairs(decoded or {}) do
    if type(properties) == "table" then
      cards[properties.id or i - 1] = card_of(properties)
    end
  end
  return cards
end

---@param event table
---@return boolean
local function is_kernel(event)
  local is_complete = event.ph == nil or event.ph == "X" -- the ends of an arrow may have the category of their kernel
  return is_complete and type(event.cat) == "string" and event.cat:lower() == "kernel"
end

---@param sides any
---@return any sides nil for those of a launch whose shape wasn't recorded, which are zeros
local function recorded_shape(sides)
  if type(sides) == "table" and lists.contains(sides, 0) then
    return nil
  end
  return sides
end

---@param event table of a kernel
---@param cards table<any, occlua.TorchCard>
---@return table<string, any> launch unchecked
local function launch_of(event, cards)
  local args = type(event.args) == "table" and event.args or {}
  local card = cards[args.device or event.pid] or {}
  return {
    name = event.name,
    card = card.card,
    cc = card.cc,
    sm_count = card.sm_count,
    grid = recorded_shape(args.grid),
    block = recorded_shape(args.block),
    time_us = event.dur, -- always in microseconds; displayTimeUnit is only for viewers
    registers = args["registers per thread"],
    dynamic_smem = args["shared memory"],
  }
end

---@param path string
---@param text string
---@return occlua.LaunchGroup[]
local function read(path, text)
  local cards = cards_in(path, text)
  local launches, count = tally.new(), 0
  events.each(path, text, function(event)
    if is_kernel(event) then
      count = count + 1
      launches:add(facts.read(("%s: kernel event %d"):format(path, count), launch_of(event, cards)))
    end
  end)
  if count == 0 then
    problem.raise('%s: this Chrome trace has no kernel; expected events of the category "kernel", for which '
      .. "torch.profiler needs ProfilerActivity.CUDA among its activities", path)
  end
  return launches:finish(path)
end

---@type occlua.ProfilerFormat
return { description = "a Chrome trace of torch.profiler", rank = 1, recognises = recognises, read = read }
