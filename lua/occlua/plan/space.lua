-- The configurations of a plan. They are numbered, and never listed.
local options = require "occlua.options"
local problem = require "occlua.problem"
local requests = require "occlua.compile.request"
local tables = require "occlua.tables"
local values = require "occlua.values"
local vocabulary = require "occlua.predict.vocabulary"

local space = {}

---Parameters that mean something to the compiler or the launch.
---@type occlua.Checks
space.special = vocabulary.only(vocabulary.geometry, tables.pick(requests.checks, { "max_registers", "min_blocks" }))

---@class occlua.Space
---@field names string[] sorted; the last varies fastest
---@field lists any[][] each one's values
---@field strides integer[]
---@field size integer before `where`
---@field where (fun(p: occlua.Parameters): any)?
local Space = {}
Space.__index = Space

---@param name any
---@return occlua.Check
function space.check_for(name)
  return space.special[name] or function(value)
    if values.number(value) then
      return math.tointeger(value) or value
    elseif type(value) == "string" or type(value) == "boolean" or type(value) == "table" and values.shape(value) then
      return value
    end
    return values.expected("a number, a string, a boolean or a shape", value)
  end
end

---@param over table<string, any[]>?
---@param where function?
---@return occlua.Space
function space.new(over, where)
  local self = setmetatable({ names = tables.keys(over or {}), lists = {}, strides = {}, size = 1, where = where }, Space)
  for i = #self.names, 1, -1 do
    local name = self.names[i]
    if type(name) ~= "string" then
      problem.raise "over: expected lists by name, as in { TILE = {8, 16} }"
    end
    local seen = {}
    local list = options.value("over: " .. name, values.list_of(space.check_for(name)), (over --[[@as table]])[name])
    self.lists[i] = {}
    for _, value in ipairs(list) do
      self.lists[i][#self.lists[i] + 1] = ({ value })[seen[values.label(value)] and 2 or 1]
      seen[values.label(value)] = true
    end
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
  local p, names, lists, strides = {}, self.names, self.lists, self.strides
  for i = 1, #names do
    p[names[i]] = lists[i][point // strides[i] % #lists[i] + 1]
  end
  return p
end

---@param point integer
---@return boolean
function Space:allows(point)
  return not self.where or self.where(self:at(point)) and true or false
end

---@return fun(): integer? points that `where` allows, in order
function Space:points()
  local point = -1
  return function()
    repeat
      point = point + 1
    until point >= self.size or self:allows(point)
    return point < self.size and point or nil
  end
end

---@param p occlua.Parameters
---@return string as "BX=16 BY=8"
function space.describe(p)
  return table.concat(tables.map(tables.keys(p), function(name) return ("%s=%s"):format(name, values.label(p[name])) end), " ")
end

---Fills in the parameters that were left out: from the plan's reference, or else with the first values that `where` allows.
---@param plan occlua.Plan
---@param given occlua.Parameters?
---@return occlua.Parameters
function space.complete(plan, given)
  local over, p = tables.merge(plan.over), {}
  local reference = type(plan.check) == "table" and plan.check.reference
  for name, value in pairs(options.value("parameters", values.table, given or {})) do
    local near = not over[name] and not space.special[name] and require("occlua.suggest").nearest(name, tables.keys(over))[1]
    if type(name) ~= "string" then
      problem.raise "expected parameters by name, as in { TILE = 16 }"
    elseif near and (given --[[@as table]])[near] == nil then
      problem.raise("the plan has no parameter '%s'; did you mean '%s'?", name, near)
    end
    p[name] = options.value(name, space.check_for(name), value)
  end
  for name, list in pairs(over) do
    local preferred = type(reference) == "table" and reference[name]
    over[name] = preferred and type(list) == "table" and tables.join({ preferred }, list) or list
  end
  for name, value in pairs(p) do
    over[name] = { value }
  end
  local narrowed = space.new(over, plan.where)
  return narrowed:at(narrowed:points()() or 0)
end

return space
