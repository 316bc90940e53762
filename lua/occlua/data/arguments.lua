-- A launch's arguments and symbols, from what the user wrote to plain data. It needs neither a GPU nor the kernel.
-- A store's keys hash this data, so the names of its fields are part of the store's format.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"
local values = require "occlua.base.values"

local arguments = {}

---The address of a buffer, or of the byte `at` in it, which goes to an offset.
---@alias occlua.Pointer { offset: integer, buffer: integer, at: integer? }

---Bytes, with the places where the addresses of buffers go.
---@class occlua.Bytes
---@field type string?
---@field bytes string
---@field pointers occlua.Pointer[]

---One argument. A buffer is named by its place among the launch's buffers.
---@alias occlua.Argument number|boolean|occlua.Bytes|{ buffer: integer }

---The buffers of a launch, in the order of their first use.
---@class occlua.Collection
---@field buffers (occlua.Recipe|occlua.Buffer)[] a recipe as plain data, with its seed
---@field places table<table, integer> in `buffers`, of each recipe or buffer as the user wrote it
---@field seeds table<table, integer> that were chosen for random recipes which have none
---@field package unseeded integer how many such recipes there were
local Collection = {}
Collection.__index = Collection

---@param seeds table<table, integer>? those of another collection, whose data this one is to share
---@return occlua.Collection
function arguments.collection(seeds)
  return setmetatable({ buffers = {}, places = {}, seeds = seeds or {}, unseeded = 0 }, Collection)
end

---@param self occlua.Collection
---@param recipe occlua.Recipe
---@return occlua.Recipe copy as plain data, with a seed if it is random
local function seeded(self, recipe)
  local copy = maps.copy(recipe)
  if copy.make == "random" and not copy.seed then
    self.unseeded = self.unseeded + 1
    self.seeds[recipe] = self.seeds[recipe] or -self.unseeded -- negative, to differ from every seed of the user's
    copy.seed = self.seeds[recipe]
  end
  return copy
end

---@param memory occlua.Recipe|occlua.Buffer
---@return integer place
function Collection:add(memory)
  if not self.places[memory] then
    if recipes.is_recipe(memory) then
      table.insert(self.buffers, seeded(self, memory --[[@as occlua.Recipe]]))
    else
      table.insert(self.buffers, memory)
    end
    self.places[memory] = #self.buffers
  end
  return self.places[memory]
end

---@param place string for messages
---@param value any
---@return occlua.Argument
function Collection:describe(place, value)
  if math.type(value) or type(value) == "boolean" then
    return value
  elseif recipes.is_memory(value) then
    return { buffer = self:add(value) }
  elseif not recipes.is_value(value) then
    local hint = lists.is_list(value) and '; for a list, use occ.data("f32", list)' or ""
    local expected = "a number, a boolean, a buffer, a recipe, a scalar or a struct"
    problem.raise("%s: expected %s, got %s%s", place, expected, values.show(value), hint)
  end
  local pointers = {}
  for i, pointer in ipairs(value.pointers) do
    pointers[i] = { offset = pointer.offset, buffer = self:add(pointer.to) }
  end
  return { type = value.type, bytes = value.bytes, pointers = pointers }
end

---@param args any
---@return integer? last the highest position, counting any holes; nil if it is no list
local function last_position(args)
  if type(args) ~= "table" or getmetatable(args) then
    return nil
  end
  local last = 0
  for key in pairs(args) do
    if not values.positive(key) then
      return nil
    end
    last = math.max(last, key)
  end
  return last
end

---@param args any
---@return occlua.Argument[]
function Collection:describe_args(args)
  local last = last_position(args) or problem.raise("args: expected a list, got %s", values.show(args))
  local described = {}
  for i = 1, last do
    described[i] = self:describe("argument " .. i, args[i])
  end
  return described
end

---@param symbols table<string, any>
---@return table<string, occlua.Argument>
function Collection:describe_symbols(symbols)
  local described = {}
  for _, name in ipairs(maps.keys(symbols)) do
    local value = symbols[name]
    if type(name) ~= "string" then
      problem.raise "symbols: expected variables by name, as in { filter = taps }"
    elseif math.type(value) or type(value) == "boolean" then
      local advice = ('state it, as in occ.scalar("f32", %s)'):format(value)
      problem.raise("symbols: %s: a cubin keeps no types of variables; %s", name, advice)
    end
    described[name] = self:describe("symbols: " .. name, value)
  end
  return described
end

---@param argument occlua.Bytes
---@param buffers occlua.Buffer[]
---@return string bytes with the buffers' addresses in place
function arguments.with_addresses(argument, buffers)
  local bytes = argument.bytes
  for _, pointer in ipairs(argument.pointers) do
    local address = ("<i8"):pack(buffers[pointer.buffer]:address() + (pointer.at or 0))
    bytes = bytes:sub(1, pointer.offset) .. address .. bytes:sub(pointer.offset + #address + 1)
  end
  return bytes
end

return arguments
