-- Gathers single launches into groups. Launches that differ only in their time share a group, and of each only that
-- time is kept.
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local statistics = require "occlua.base.statistics"
local text = require "occlua.base.text"

local tally = {}

local SHAPES = { "grid", "block", "cluster" }
local SINGLE_VALUES = {
  "symbol", "card", "cc", "sm_count", "registers", "static_smem", "dynamic_smem", "stack", "barriers", "carveout",
}
local STEPS_IN_MICROSECOND = 1e6

---@class occlua.Tally
---@field private groups occlua.LaunchGroup[]
---@field private by_key table<string, occlua.LaunchGroup>
---@field private times table<occlua.LaunchGroup, number[]>
local Tally = {}
Tally.__index = Tally

---@return occlua.Tally
function tally.new() return setmetatable({ groups = {}, by_key = {}, times = {} }, Tally) end

---@param launch occlua.LaunchGroup
---@return string
local function key_of(launch)
  local parts = { launch.name }
  for _, name in ipairs(SHAPES) do
    local sides = launch[name]
    parts[#parts + 1] = sides and table.concat(sides, "x") or ""
  end
  for _, name in ipairs(SINGLE_VALUES) do
    parts[#parts + 1] = launch[name] or ""
  end
  return table.concat(parts, "\n")
end

---@param launch occlua.LaunchGroup one launch, checked, with its own time as `time_us`; it may become the group
function Tally:add(launch)
  local key = key_of(launch)
  local group = self.by_key[key]
  if not group then
    group = launch
    group.launches = 0
    self.by_key[key] = group
    self.times[group] = {}
    table.insert(self.groups, group)
  end
  group.launches = group.launches + 1
  if launch.time_us then
    table.insert(self.times[group], launch.time_us)
  end
end

---@param microseconds number
---@return number rounded to a picosecond, so that a sum is saved as 85.311 and not as 85.31099999999999
local function rounded(microseconds) return (microseconds * STEPS_IN_MICROSECOND + 0.5) // 1 / STEPS_IN_MICROSECOND end

---@param path string for a warning where only some launches were timed
---@return occlua.LaunchGroup[] groups in the order of their first launches
function Tally:finish(path)
  local launches, timed = 0, 0
  for _, group in ipairs(self.groups) do
    local times = self.times[group]
    if #times > 0 then
      group.total_us = rounded(0.0 + lists.sum(times))
      group.time_us = rounded(statistics.summarize(times).median)
    end
    launches = launches + group.launches
    timed = timed + #times
  end
  if timed > 0 and timed < launches then
    problem.warn("%s has times for only %s of its %s launches, and the totals are of those",
      path, text.grouped(timed), text.grouped(launches))
  end
  return self.groups
end

return tally
