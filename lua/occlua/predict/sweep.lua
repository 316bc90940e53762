-- occ.sweep and occ.range: reads what to vary, and gives a Table over a lazy grid.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local engine = require "occlua.native.engine"
local fields = require "occlua.devices.fields"
local grid = require "occlua.predict.combinations"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.sweep"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local sweep = {}

local LONGEST_RANGE = 10000000
local SHOWN = { "blocks_per_sm", "warps_per_sm", "occupancy", "limited_by" }
local SHOWN_WITH =
  { carveout = { "resident_blocks_per_sm" }, cluster = { "active_clusters" }, grid = { "waves", "tail" } }

---@type occlua.Check
local function device(value) return problem.try(devices.resolve, value) end

local CHECKS = maps.merge(fields.checks, vocabulary.checks, { device = device })
CHECKS.name = nil
local ORDER = lists.concat(
  vocabulary.names,
  lists.filter(maps.keys(CHECKS), function(key) return not vocabulary.checks[key] end)
)

---The whole numbers from `first` to `last`, both included.
---@param first integer
---@param last integer
---@param step integer? 1 by default
---@return integer[]
function sweep.range(first, last, step)
  local function read(name, value)
    local check = type(value) == "string" and values.size or values.integer(-(1 << 53), 1 << 53)
    return options.value("occ.range: " .. name, check, value)
  end
  first, last, step = read("first", first), read("last", last), read("step", step or 1)
  local count = step == 0 and 0 or (last - first) // step + 1
  if count < 1 then
    problem.raise("occ.range: a step of %d never gets from %d to %d", step, first, last)
  elseif count > LONGEST_RANGE then
    problem.raise("occ.range: %d values are past the limit of %d", count, LONGEST_RANGE)
  end
  return native.range(first, step, count)
end

---@param name string
---@param given any
---@param normal any
---@return any cell
local function label(name, given, normal)
  if name == "device" then
    return type(given) == "string" and given or normal.name
  end
  return name == "kernel" and (normal.name or "kernel") or values.label(normal)
end

---@param name string
---@param list any[]
---@param place string
---@return occlua.Axis
local function read_axis(name, list, place)
  local check = CHECKS[name]
  local function canonical(value)
    local normal, wrong = check(value)
    return not wrong and (name == "device" and normal or label(name, value, normal))
  end
  -- The checks of counts are ranges, so the two ends speak for a list of integers.
  local integers, least, most = native.copy_integers(list)
  if integers and check(least) == least and check(most) == most then
    return { name = name, values = integers, labels = integers, canonical = canonical }
  elseif not lists.is_list(list) or #list == 0 then
    problem.raise("%s: expected a list of values, got %s", place, values.show(list))
  end
  local axis = { name = name, values = {}, labels = {}, canonical = canonical }
  for i, given in ipairs(list) do
    axis.values[i] = options.value(place, check, given)
    axis.labels[i] = label(name, given, axis.values[i])
  end
  return axis
end

---@param check occlua.Check
---@return occlua.Checks
local function for_every_key(check)
  local checks = {}
  for key in pairs(CHECKS) do
    checks[key] = check
  end
  return checks
end

local AXES = for_every_key(values.table)
local OPTIONS = maps.merge(for_every_key(values.any), { over = values.table })

---@class occlua.SweepOptions: occlua.Launch
---@field over table<string, any[]> the values of each axis: a key of a launch, or a field of a device

---Occupancy for every combination of the lists in `over`. Nothing is computed until it is asked for.
---@param given occlua.SweepOptions
---@return occlua.Table
function sweep.sweep(given)
  local fixed = options.read("occ.sweep", OPTIONS, given, { "over" })
  local over = options.read("occ.sweep: over", AXES, fixed.over)
  if not (fixed.block or over.block) then
    problem.raise "occ.sweep: block is required, as a value or in over"
  elseif fixed.device == nil and not over.device then
    fixed.device = devices.resolve()
  end
  local varied, constant, shown = {}, {}, SHOWN
  for _, name in ipairs(ORDER) do
    if over[name] and fixed[name] ~= nil then
      problem.raise("occ.sweep: %s is both a value and in over; give it once", name)
    elseif over[name] then
      varied[#varied + 1] = read_axis(name, over[name], "occ.sweep: over: " .. name)
    elseif fixed[name] ~= nil then
      constant[#constant + 1] = read_axis(name, { fixed[name] }, "occ.sweep: " .. name)
    end
    shown = (over[name] or fixed[name]) and lists.concat(shown, SHOWN_WITH[name]) or shown
  end
  local function name_of(axis) return axis.name end
  local axes = lists.concat(varied, constant)
  return Table.new(
    grid.new(axes),
    lists.concat(tables.map(axes, name_of), engine.columns),
    { columns = lists.concat(tables.map(varied, name_of), shown) }
  )
end

return sweep
