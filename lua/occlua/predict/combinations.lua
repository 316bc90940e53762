-- The rows of a sweep, as a source for a Table. It stores the axes and nothing for a row.
-- The device, its fields and the kernel are outer axes: each combination of those is a panel, with
-- one engine, and C tallies a panel's other axes without visiting them.
local devices = require "occlua.devices"
local engine = require "occlua.native.engine"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.sweep"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local vocabulary = require "occlua.vocabulary"

local grid = {}

---@class occlua.Axis
---@field name string
---@field values any[] in their normal form
---@field labels any[] as cells
---@field canonical fun(value: any): any the same for every spelling of one value
---@field stride integer? rows between two of its values

---@class occlua.Grid: occlua.Source
---@field axes table<integer|string, occlua.Axis> in order, and by name
---@field inner occlua.Axis[]
---@field outer occlua.Axis[]
---@field panel_count integer
---@field panels table<integer, { engine: any, launch: table }> by the offset of their first row
local Grid = {}
Grid.__index = Grid

local MOST_PANELS = 100000
local RESULTS = lists.positions(engine.columns)

---@param axis occlua.Axis
---@param offset integer a row, counted from 0
---@return integer position of that row's value on the axis
local function position_at(axis, offset) return offset // axis.stride % #axis.values + 1 end

---@param self occlua.Grid
---@param offset integer
---@return { engine: any, launch: table }
local function make_panel(self, offset)
  local changes, launch = {}, {}
  for _, axis in ipairs(self.outer) do
    (vocabulary.checks[axis.name] and launch or changes)[axis.name] = axis.values[position_at(axis, offset)]
  end
  local device = launch.device
  if next(changes) then
    device = devices.build("occ.sweep", maps.merge(changes, { base = device }))
  end
  return {
    engine = devices.engine(device, vocabulary.with_kernel(launch).cluster or self.axes.cluster),
    launch = launch,
  }
end

---@param self occlua.Grid
---@param offset integer
---@return any engine
---@return table launch the panel's own, which the next call changes
local function launch_at(self, offset)
  local first, outer, inner = 0, self.outer, self.inner
  for i = 1, #outer do
    first = first + (position_at(outer[i], offset) - 1) * outer[i].stride
  end
  local panel = self.panels[first] or make_panel(self, first)
  self.panels[first] = panel
  local launch = panel.launch
  for i = 1, #inner do
    launch[inner[i].name] = inner[i].values[position_at(inner[i], offset)]
  end
  return panel.engine, launch
end

---@param index integer
---@return table
function Grid:row(index)
  local evaluator, launch = launch_at(self, index - 1)
  local row, axes = evaluator:row(launch), self.axes
  for i = 1, #axes do
    row[axes[i].name] = axes[i].labels[position_at(axes[i], index - 1)]
  end
  return row
end

---@param name string
---@return fun(index: integer): any
function Grid:reader(name)
  local axis, column = self.axes[name], RESULTS[name]
  if axis then
    return function(index) return axis.labels[position_at(axis, index - 1)] end
  end
  return function(index)
    local evaluator, launch = launch_at(self, index - 1)
    return evaluator:cell(launch, column)
  end
end

---@param self occlua.Grid
---@param number integer counted from 0
---@return integer offset of that panel's first row
local function panel_offset(self, number)
  local offset = 0
  for _, axis in ipairs(self.outer) do
    offset, number = offset + number % #axis.values * axis.stride, number // #axis.values
  end
  return offset
end

---@param name string
---@return table<any, integer>? counts
---@return table<any, integer>? firsts
function Grid:tally(name)
  local counts, firsts = {}, {}
  local function add(value, rows, offset)
    counts[value], firsts[value] = (counts[value] or 0) + rows, math.min(firsts[value] or math.maxinteger, offset + 1)
  end
  local own = self.axes[name]
  if own or self.count == 0 then
    for i = 1, self.count > 0 and #own.labels or 0 do
      add(own.labels[i], self.count // #own.labels, (i - 1) * own.stride)
    end
    return counts, firsts
  end
  local inner = {}
  for _, axis in ipairs(self.inner) do
    inner[axis.name] = axis
  end
  local axes = native.axes(inner)
  for number = 0, self.panel_count - 1 do
    local offset = panel_offset(self, number)
    local evaluator, launch = launch_at(self, offset)
    local rows, offsets = native.tally(evaluator, launch, axes, RESULTS[name])
    if not rows then
      return nil
    end
    for value, count in pairs(rows) do
      add(value, count, offset + offsets[value])
    end
  end
  return counts, firsts
end

---@param name string
---@param value any
---@return occlua.Source? rows those with that value, if the column is an axis
function Grid:narrow(name, value)
  local axis = self.axes[name]
  if not axis then
    return nil
  end
  local wanted, kept = axis.canonical(value), { values = {}, labels = {} }
  for i, label in ipairs(axis.labels) do
    if label == value or label == wanted or axis.values[i] == wanted then
      kept.values[#kept.values + 1], kept.labels[#kept.labels + 1] = axis.values[i], label
    end
  end
  return grid.new(
    tables.map(self.axes, function(other) return maps.merge(other, other == axis and kept or nil) end)
  )
end

---@param axes occlua.Axis[] the last varies fastest
---@return occlua.Grid
function grid.new(axes)
  local self = setmetatable({ axes = axes, inner = {}, outer = {}, panels = {}, count = 1, panel_count = 1 }, Grid)
  for i = #axes, 1, -1 do
    local axis = axes[i]
    if 1.0 * self.count * #axis.values >= 2 ^ 62 then
      problem.raise "occ.sweep: more than 2^62 rows"
    end
    axes[axis.name], axis.stride, self.count = axis, self.count, self.count * #axis.values
    local is_outer = axis.name == "device" or axis.name == "kernel" or not vocabulary.checks[axis.name]
    table.insert(is_outer and self.outer or self.inner, axis)
    self.panel_count = self.panel_count * (is_outer and #axis.values or 1)
  end
  if self.panel_count > MOST_PANELS then
    problem.raise(
      "occ.sweep: %d combinations of devices, their fields and kernels are past the limit of %d",
      self.panel_count,
      MOST_PANELS
    )
  end
  if self.count > 0 then -- so that a device that can't be is refused here, not on first use
    launch_at(self, 0)
    launch_at(self, self.count - 1)
  end
  return self
end

return grid
