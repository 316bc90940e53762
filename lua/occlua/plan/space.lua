-- The configurations of a plan. They are numbered, and never listed.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local space = {}

local MOST_REFUSED = 2000000

---Parameters that mean something to the compiler or the launch.
---@type occlua.Checks
space.special = vocabulary.only(vocabulary.geometry, maps.pick(requests.checks, { "max_registers", "min_blocks" }))

---@class occlua.Space
---@field names string[] sorted; the last varies fastest
---@field lists any[][] each one's values
---@field places table<any, integer>[] of each value's label in its list
---@field strides integer[]
---@field size integer before `where`
---@field members integer[]? the only points, rising, where they are listed
---@field member table<integer, any>? the same as a set
---@field where (fun(p: occlua.Parameters): any)?
local Space = {}
Space.__index = Space

---@param name any
---@return occlua.Check
function space.check_for(name)
  return space.special[name]
    or function(value)
      if values.number(value) then
        return math.tointeger(value) or value
      elseif
        type(value) == "string"
        or type(value) == "boolean"
        or type(value) == "table" and values.shape(value)
      then
        return value
      end
      return values.expected("a number, a string, a boolean or a shape", value)
    end
end

---@param over table<string, any[]>?
---@param where function?
---@return occlua.Space
function space.new(over, where)
  local self = setmetatable(
    { names = maps.keys(over or {}), lists = {}, places = {}, strides = {}, size = 1, where = where },
    Space
  )
  for i = #self.names, 1, -1 do
    local name = self.names[i]
    if type(name) ~= "string" then
      problem.raise "over: expected lists by name, as in { TILE = {8, 16} }"
    end
    local list = options.value("over: " .. name, values.list_of(space.check_for(name)), (over --[[@as table]])[name])
    local distinct, places = {}, {}
    for _, value in ipairs(list) do
      if not places[values.label(value)] then
        distinct[#distinct + 1], places[values.label(value)] = value, #distinct + 1
      end
    end
    self.lists[i], self.places[i] = distinct, places
    if #list == 0 then
      problem.raise("over: %s has no values", name)
    elseif 1.0 * self.size * #list >= 2 ^ 62 then
      problem.raise "over: more than 2^62 combinations"
    end
    self.strides[i], self.size = self.size, self.size * #self.lists[i]
  end
  return self
end

---@param point integer from 0 to size - 1
---@return occlua.Parameters
function Space:at(point)
  local p, names, vectors, strides = {}, self.names, self.lists, self.strides
  for i = 1, #names do
    p[names[i]] = vectors[i][point // strides[i] % #vectors[i] + 1]
  end
  return p
end

---@param point integer
---@return boolean
function Space:allows(point)
  if self.member and not self.member[point] then
    return false
  end
  return not self.where or self.where(self:at(point)) and true or false
end

---@param p occlua.Parameters
---@return integer? point nil if a value isn't the space's
function Space:point_of(p)
  local point = 0
  for i, name in ipairs(self.names) do
    local place = self.places[i][values.label(p[name])]
    if not place then
      return nil
    end
    point = point + (place - 1) * self.strides[i]
  end
  return point
end

---@param order fun(index: integer): integer from a place, counted from 0, to the place to visit then
---@param pause function? called now and then while `where` refuses point after point
---@return fun(): integer? points
---@param patience integer? give up if none of so many is allowed
function Space:visit(order, pause, patience)
  local index, members = -1, self.members
  return function()
    while index + 1 < (members and #members or self.size) do
      index = index + 1
      local point = members and members[order(index) + 1] or order(index)
      if self:allows(point) then
        patience = nil
        return point
      elseif index == patience then
        problem.raise("the plan's where allows none of %d configurations drawn at random", patience)
      elseif pause and index % 4096 == 0 then
        pause()
      end
    end
  end
end

---@param pause function?
---@return fun(): integer? points that `where` allows, in order
function Space:points(pause)
  return self:visit(function(index) return index end, pause)
end

---@param draw occlua.Random
---@param pause function?
---@return fun(): integer? points each once, in a random order
function Space:shuffled(draw, pause)
  return self:visit(draw:permutation(self.members and #self.members or self.size), pause, MOST_REFUSED)
end

---A parameter needn't be in `over`, but one that is nearly there is a slip.
---@param over table
---@param given table with that parameter
---@param name any
---@param place string
function space.check_name(over, given, name, place)
  if type(name) ~= "string" then
    problem.raise("%sexpected parameters by name, as in { TILE = 16 }", place)
  end
  local near = not over[name]
    and not space.special[name]
    and require("occlua.base.suggest").nearest(name, maps.keys(over))[1]
  if near and given[near] == nil then
    problem.raise("%sthe plan has no parameter '%s'; did you mean '%s'?", place, name, near)
  end
end

---Fills in the parameters that were left out: from the plan's reference, or else with the first values that `where`
---allows.
---@param plan occlua.Plan
---@param given occlua.Parameters?
---@return occlua.Parameters
function space.complete(plan, given)
  local over, p = maps.merge(plan.over), {}
  local reference = type(plan.check) == "table" and plan.check.reference
  for name, value in pairs(options.value("parameters", values.table, given or {})) do
    space.check_name(over, given --[[@as table]], name, "")
    p[name] = options.value(name, space.check_for(name), value)
  end
  for name, list in pairs(over) do
    local preferred = type(reference) == "table" and reference[name]
    over[name] = preferred and type(list) == "table" and #list > 1 and lists.concat({ preferred }, list) or list
  end
  for name, value in pairs(p) do
    over[name] = { value }
  end
  local narrowed = space.new(over, plan.where)
  return narrowed:at(narrowed:points()() or 0)
end

return space
