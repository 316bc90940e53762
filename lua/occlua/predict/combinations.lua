-- The rows of a sweep, as a source for a Table: every combination of the values of some axes. It stores the axes and
-- nothing for a row. A row's offset is its number counted from 0.
--
-- The device, its fields and the kernel are the outer axes. The rows that agree in all of those are a panel, and share
-- an engine. The other axes are inner, and C tallies a panel over them without visiting its rows.
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.sweep"
local native_engine = require "occlua.native.engine"
local problem = require "occlua.base.problem"
local vocabulary = require "occlua.vocabulary"

local combinations = {}

local MOST_ROWS = 2 ^ 62
local MOST_PANELS = 100000
local RESULT_COLUMNS = lists.positions(native_engine.columns)

---@class occlua.Axis
---@field name string a key of a launch, or a field of a device
---@field values any[] in their normal form
---@field labels any[] the same, as cells
---@field canonical fun(value: any): any the same for every spelling of one value; false for a wrong one
---@field stride integer? rows between two of its values; `combinations.new` sets it

---@class occlua.Panel
---@field engine occlua.Engine
---@field launch occlua.CheckedLaunch with the inner values of the row that was last read

---@class occlua.Combinations: occlua.Source
---@field axes occlua.Axis[] the last varies fastest
---@field axis_named table<string, occlua.Axis>
---@field inner occlua.Axis[]
---@field outer occlua.Axis[]
---@field panel_count integer
---@field panels table<integer, occlua.Panel> those in use so far, by the offset of their first row
local Combinations = {}
Combinations.__index = Combinations

---@param axis occlua.Axis
---@param offset integer
---@return integer position of that row's value on the axis
local function position_at(axis, offset) return offset // axis.stride % #axis.values + 1 end

---@param axis occlua.Axis
---@return boolean
local function is_device_field(axis) return vocabulary.checks[axis.name] == nil end

---@param axis occlua.Axis
---@return boolean
local function is_outer(axis) return axis.name == "device" or axis.name == "kernel" or is_device_field(axis) end

---@param self occlua.Combinations
---@param offset integer of any of the panel's rows
---@return occlua.Panel
local function new_panel(self, offset)
  local launch, device_changes = {}, {}
  for _, axis in ipairs(self.outer) do
    local value = axis.values[position_at(axis, offset)]
    if is_device_field(axis) then
      device_changes[axis.name] = value
    else
      launch[axis.name] = value
    end
  end
  local device = launch.device
  if next(device_changes) then
    device = devices.build("occ.sweep", maps.merge(device_changes, { base = device }))
  end
  vocabulary.with_kernel(launch)
  local has_clusters = launch.cluster ~= nil or self.axis_named.cluster ~= nil
  return { engine = devices.engine(device, has_clusters), launch = launch }
end

---It runs for every row that is read, so it allocates nothing.
---@param self occlua.Combinations
---@param offset integer
---@return occlua.Engine
---@return occlua.CheckedLaunch launch the panel's own, which the next call changes
local function launch_at(self, offset)
  local outer, inner = self.outer, self.inner
  local panel_offset = 0
  for i = 1, #outer do
    local axis = outer[i]
    panel_offset = panel_offset + (position_at(axis, offset) - 1) * axis.stride
  end
  local panel = self.panels[panel_offset]
  if not panel then
    panel = new_panel(self, panel_offset)
    self.panels[panel_offset] = panel
  end
  local launch = panel.launch
  for i = 1, #inner do
    local axis = inner[i]
    launch[axis.name] = axis.values[position_at(axis, offset)]
  end
  return panel.engine, launch
end

---@param index integer
---@return table<string, any>
function Combinations:row(index)
  local offset = index - 1
  local engine, launch = launch_at(self, offset)
  local row = engine:row(launch)
  local axes = self.axes
  for i = 1, #axes do
    local axis = axes[i]
    row[axis.name] = axis.labels[position_at(axis, offset)]
  end
  return row
end

---@param name string of a column
---@return fun(index: integer): any
function Combinations:reader(name)
  local axis = self.axis_named[name]
  if axis then
    return function(index) return axis.labels[position_at(axis, index - 1)] end
  end
  local column = RESULT_COLUMNS[name]
  return function(index)
    local engine, launch = launch_at(self, index - 1)
    return engine:cell(launch, column)
  end
end

---@param self occlua.Combinations
---@param number integer of a panel, counted from 0
---@return integer offset of its first row
local function offset_of_panel(self, number)
  local offset = 0
  local rest = number
  for _, axis in ipairs(self.outer) do
    offset = offset + rest % #axis.values * axis.stride
    rest = rest // #axis.values
  end
  return offset
end

---Counts the rows with each value of a column, without visiting them.
---@param name string
---@return table<any, integer>? counts by value; nil if the column has to be read row by row
---@return table<any, integer>? firsts the index of the first row with each value
function Combinations:tally(name)
  local counts, firsts = {}, {}
  if self.count == 0 then
    return counts, firsts
  end
  local function add(value, rows, first_offset)
    counts[value] = (counts[value] or 0) + rows
    firsts[value] = math.min(firsts[value] or math.maxinteger, first_offset + 1)
  end

  local axis = self.axis_named[name]
  if axis then
    local rows_for_each = self.count // #axis.labels
    for position, label in ipairs(axis.labels) do
      add(label, rows_for_each, (position - 1) * axis.stride)
    end
    return counts, firsts
  end

  local inner_by_name = {}
  for _, inner in ipairs(self.inner) do
    inner_by_name[inner.name] = inner
  end
  local inner_axes = native.axes(inner_by_name)
  for number = 0, self.panel_count - 1 do
    local panel_offset = offset_of_panel(self, number)
    local engine, launch = launch_at(self, panel_offset)
    local panel_counts, first_offsets = native.tally(engine, launch, inner_axes, RESULT_COLUMNS[name])
    if not panel_counts then
      return nil
    end
    for value, rows in pairs(panel_counts) do
      add(value, rows, panel_offset + first_offsets[value])
    end
  end
  return counts, firsts
end

---@param axis occlua.Axis
---@param wanted any a value, in any spelling
---@return occlua.Axis copy with only that value
local function narrowed_axis(axis, wanted)
  local canonical = axis.canonical(wanted)
  local narrowed = maps.merge(axis, { values = {}, labels = {} })
  for position, label in ipairs(axis.labels) do
    local value = axis.values[position]
    if label == wanted or label == canonical or value == canonical then
      table.insert(narrowed.values, value)
      table.insert(narrowed.labels, label)
    end
  end
  return narrowed
end

---@param name string of a column
---@param value any
---@return occlua.Source? rows those with that value, if the column is an axis
function Combinations:narrow(name, value)
  if not self.axis_named[name] then
    return nil
  end
  local axes = lists.map(self.axes, function(axis)
    if axis.name == name then
      return narrowed_axis(axis, value)
    end
    return maps.copy(axis) -- its stride may change
  end)
  return combinations.new(axes)
end

---@param axes occlua.Axis[] the last varies fastest; each gets its `stride`
---@return occlua.Combinations
function combinations.new(axes)
  local self = { axes = axes, axis_named = {}, inner = {}, outer = {}, panels = {}, count = 1, panel_count = 1 }
  setmetatable(self, Combinations)
  for i = #axes, 1, -1 do
    local axis = axes[i]
    local length = #axis.values
    if 1.0 * self.count * length >= MOST_ROWS then -- in floats, which can't wrap around
      problem.raise "occ.sweep: more than 2^62 rows"
    end
    axis.stride = self.count
    self.count = self.count * length
    self.axis_named[axis.name] = axis
    if is_outer(axis) then
      table.insert(self.outer, axis)
      self.panel_count = self.panel_count * length
    else
      table.insert(self.inner, axis)
    end
  end
  if self.panel_count > MOST_PANELS then
    problem.raise("occ.sweep: %d combinations of devices, their fields and kernels are past the limit of %d",
      self.panel_count, MOST_PANELS)
  end
  -- An impossible device is most likely at one end, and is better refused here than on first use.
  if self.count > 0 then
    launch_at(self, 0)
    launch_at(self, self.count - 1)
  end
  return self
end

return combinations
