-- Descriptions of data and of arguments. They need no GPU, and can be sent to a worker.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local scripts = require "occlua.base.scripts"
local types = require "occlua.data.types"
local values = require "occlua.base.values"

local recipes = {}

---@class occlua.Recipe
---@field make "zeros"|"fill"|"iota"|"random"|"data"
---@field type string
---@field count integer
---@field bytes string? the element of `fill`, or all of `data`
---@field digest string? names the bytes of `data`
---@field first number? of `iota`, and the least of `random`
---@field second number? the step of `iota`, and the bound of `random`
---@field seed integer?
local Recipe = { __name = "recipe" }

function Recipe:__len() return self.count end

function Recipe:__tostring() return ("occ.%s(%q, %d)"):format(self.make, self.type, self.count) end

---A scalar or a struct: bytes, with places for the addresses of buffers.
---@class occlua.Value
---@field type string an element type, "bool", "ptr" or "struct"
---@field bytes string
---@field align integer
---@field pointers { offset: integer, to: occlua.Recipe|occlua.Buffer }[]
local Value = { __name = "scalar or struct" }

function Value:__tostring()
  return ("a %s of %d bytes"):format(self.type == "struct" and "struct" or "scalar " .. self.type, #self.bytes)
end

---@param value any
---@return boolean
function recipes.is_recipe(value) return getmetatable(value) == Recipe end

---@param value any
---@return boolean
function recipes.is_value(value) return getmetatable(value) == Value end

---@param value any
---@return boolean whether it is a recipe or a buffer
function recipes.is_memory(value)
  local buffers = package.loaded["occlua.gpu.buffer"]
  return recipes.is_recipe(value) or buffers ~= nil and buffers.is_buffer(value)
end

---@param make string
---@param name any
---@param count any
---@return occlua.Recipe
---@return occlua.Type
local function start(make, name, count)
  local kind = options.value("occ." .. make, types.check, name)
  count = options.value("occ." .. make .. ": count", values.integer(0, 1 << 48), count)
  return setmetatable({ make = make, type = name, count = count }, Recipe), kind
end

---@param kind occlua.Type
---@return occlua.Check
local function element_of(kind)
  return function(value)
    local _, wrong = types.pack(kind, value)
    if wrong or not values.number(value) then
      return nil, wrong or select(2, values.number(value))
    end
    return kind.least and math.tointeger(value) or value + 0.0
  end
end

---A recipe for a buffer of zeros.
---@param name string a type
---@param count integer
---@return occlua.Recipe
function recipes.zeros(name, count) return (start("zeros", name, count)) end

---A recipe for a buffer with one value throughout.
---@param name string
---@param count integer
---@param value number
---@return occlua.Recipe
function recipes.fill(name, count, value)
  local recipe, kind = start("fill", name, count)
  recipe.bytes = options.value("occ.fill: value", function(given) return types.pack(kind, given) end, value)
  return recipe
end

---first, first + step, and so on. Integers wrap around, as in C.
---@param name string
---@param count integer
---@param first number? 0 by default
---@param step number? 1 by default
---@return occlua.Recipe
function recipes.iota(name, count, first, step)
  local recipe, kind = start("iota", name, count)
  recipe.first = options.value("occ.iota: first", element_of(kind), first or 0)
  recipe.second = options.value("occ.iota: step", element_of(kind.least and types.by_name.i64 or kind), step or 1)
  return recipe
end

---Uniform: floats in [min, max), by default [0, 1), and integers from min to max, by default 0 to the type's most.
---@param name string
---@param count integer
---@param given { min: number?, max: number?, seed: integer? }?
---@return occlua.Recipe
function recipes.random(name, count, given)
  local recipe, kind = start("random", name, count)
  local range =
    options.read("occ.random", { min = element_of(kind), max = element_of(kind), seed = values.count }, given)
  recipe.first, recipe.second = range.min or (kind.least and 0 or 0.0), range.max or kind.most or 1.0
  recipe.seed = range.seed
  if recipe.first > recipe.second or not kind.least and recipe.first == recipe.second then
    problem.raise("occ.random: nothing lies between a min of %s and a max of %s", recipe.first, recipe.second)
  elseif kind.least and math.type(recipe.second) == "float" then
    problem.raise("occ.random: max can be at most %d", kind.most)
  end
  return recipe
end

---A recipe for a buffer of your own data.
---@param name string
---@param from number[]|string a list, or the path of a raw or .npy file
---@return occlua.Recipe
function recipes.data(name, from)
  local recipe, kind = start("data", name, 0)
  if type(from) == "string" then
    local path = files.locate(options.value("occ.data", values.word, from), { scripts.folder(), "." })
    local npy, bytes = require "occlua.data.npy", files.read(path)
    local is_npy = npy.is_npy(bytes) or paths.extension_of(path) == "npy"
    recipe.bytes = is_npy and problem.within("occ.data", npy.elements, path, bytes, kind) or bytes
    if #recipe.bytes % kind.size ~= 0 then
      problem.raise("occ.data: the %d bytes of %s aren't a whole number of %s", #bytes, path, name)
    end
  else
    recipe.bytes = options.value("occ.data", function(list) return types.pack_list(kind, list) end, from)
  end
  recipe.count, recipe.digest = #recipe.bytes // kind.size, require("occlua.native.digest").sha256(recipe.bytes)
  return recipe
end

---A null pointer.
---@type occlua.Value
recipes.null = setmetatable({ type = "ptr", bytes = ("\0"):rep(8), align = 8, pointers = {} }, Value)

---@param name any
---@param given any a list of values stands for an array of them
---@return occlua.Value
local function typed(name, given)
  if name == "ptr" then
    if given ~= recipes.null and not recipes.is_memory(given) then
      problem.raise("expected a buffer, a recipe or occ.null, got %s", values.show(given))
    end
    local pointers = { given ~= recipes.null and { offset = 0, to = given } or nil }
    return setmetatable(maps.merge(recipes.null, { pointers = pointers }), Value)
  end
  local kind = options.value("type", types.check, name == "bool" and "u8" or name)
  local bytes, wrong = (type(given) == "table" and types.pack_list or types.pack)(kind, given)
  return setmetatable(
    { type = name, bytes = bytes or problem.raise("%s", wrong), align = kind.size, pointers = {} },
    Value
  )
end

---States an argument's type, for a kernel that doesn't.
---@param name string a type, "bool" or "ptr"
---@param value any
---@return occlua.Value
function recipes.scalar(name, value) return (problem.within("occ.scalar", typed, name, value)) end

---A struct with C's layout.
---@param members table each { type, value }, { type, list } for an array, or a struct; and `align`, as in alignas
---@return occlua.Value
function recipes.struct(members)
  local list = maps.merge(options.value("occ.struct", values.table, members))
  local align = options.value("occ.struct: align", values.one_of { 1, 2, 4, 8, 16, 32, 64, 128 }, list.align or 1)
  list.align = nil
  if not lists.is_list(list) or #list == 0 then
    problem.raise 'occ.struct: expected a list of members, as in { {"i32", n}, {"ptr", x} }'
  end
  local bytes, pointers = "", {}
  for i, member in ipairs(list) do
    if not recipes.is_value(member) then
      if type(member) ~= "table" or #member ~= 2 then
        problem.raise('occ.struct: member %d: expected {"type", value}, got %s', i, values.show(member))
      end
      member = problem.within("occ.struct: member " .. i, typed, member[1], member[2])
    end
    bytes, align = bytes .. ("\0"):rep(-#bytes % member.align), math.max(align, member.align)
    for _, pointer in ipairs(member.pointers) do
      pointers[#pointers + 1] = { offset = #bytes + pointer.offset, to = pointer.to }
    end
    bytes = bytes .. member.bytes
  end
  return setmetatable(
    { type = "struct", bytes = bytes .. ("\0"):rep(-#bytes % align), align = align, pointers = pointers },
    Value
  )
end

return recipes
