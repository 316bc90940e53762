-- A kernel's arguments and symbols, from what the user wrote to plain data, and from there, once the
-- kernel is known, to checked bytes. None of it needs a GPU.
local binary = require "occlua.native.binary"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"
local tables = require "occlua.base.tables"
local types = require "occlua.data.types"
local values = require "occlua.base.values"

local arguments = {}

---Bytes, with the places where the addresses of buffers go.
---@class occlua.Bytes
---@field type string?
---@field bytes string
---@field pointers { offset: integer, buffer: integer }[]

---@alias occlua.Described number|boolean|occlua.Bytes|{ buffer: integer }

---The buffers of a launch, in the order of their first use.
---@class occlua.Collection
---@field buffers (occlua.Recipe|occlua.Buffer)[] a recipe as plain data, with its seed
---@field places table<table, integer> of what the user wrote, in `buffers`
---@field seeds table<table, integer>
---@field unseeded integer
local Collection = {}
Collection.__index = Collection

---@param seeds table<table, integer>? those of another collection, whose data this one is to share
---@return occlua.Collection
function arguments.collection(seeds)
  return setmetatable({ buffers = {}, places = {}, seeds = seeds or {}, unseeded = 0 }, Collection)
end

---@param memory occlua.Recipe|occlua.Buffer
---@return integer place
function Collection:add(memory)
  if not self.places[memory] then
    local held = recipes.is_recipe(memory) and maps.merge(memory) or memory
    if held ~= memory and held.make == "random" and not held.seed then
      -- Negative, to differ from every seed that a user can give.
      self.unseeded = self.unseeded + 1
      self.seeds[memory] = self.seeds[memory] or -self.unseeded
      held.seed = self.seeds[memory]
    end
    self.buffers[#self.buffers + 1] = held
    self.places[memory] = #self.buffers
  end
  return self.places[memory]
end

---@param place string
---@param value any
---@return occlua.Described
function Collection:describe(place, value)
  if math.type(value) or type(value) == "boolean" then
    return value
  elseif recipes.is_memory(value) then
    return { buffer = self:add(value) }
  elseif not recipes.is_value(value) then
    local hint = lists.is_list(value) and '; for a list, use occ.data("f32", list)' or ""
    problem.raise(
      "%s: expected a number, a boolean, a buffer, a recipe, a scalar or a struct, got %s%s",
      place,
      values.show(value),
      hint
    )
  end
  return {
    type = value.type,
    bytes = value.bytes,
    pointers = tables.map(
      value.pointers,
      function(pointer) return { offset = pointer.offset, buffer = self:add(pointer.to) } end
    ),
  }
end

---@param args any
---@return occlua.Described[]
function Collection:describe_args(args)
  local described, last = {}, 0
  for key in pairs(type(args) == "table" and not getmetatable(args) and args or { wrong = true }) do
    last = math.max(last, values.positive(key) or problem.raise("args: expected a list, got %s", values.show(args)))
  end
  for i = 1, last do
    described[i] = self:describe("argument " .. i, args[i])
  end
  return described
end

---@param symbols table<string, any>?
---@return table<string, occlua.Described>
function Collection:describe_symbols(symbols)
  local described = {}
  for _, name in ipairs(maps.keys(symbols or {})) do
    local value = (symbols --[[@as table]])[name]
    if type(name) ~= "string" then
      problem.raise "symbols: expected variables by name, as in { filter = taps }"
    elseif math.type(value) or type(value) == "boolean" then
      problem.raise(
        'symbols: %s: a cubin keeps no types of variables; state it, as in occ.scalar("f32", %s)',
        name,
        value
      )
    end
    described[name] = self:describe("symbols: " .. name, value)
  end
  return described
end

local NULL = recipes.null.bytes

---@param declared string
---@param memory { type: string }
---@return string? problem
local function mismatch(declared, memory)
  local wanted = types.of_pointee(types.target_of(declared) or declared)
  local held = types.by_name[memory.type]
  -- Bytes may stand for anything, and integers of one size for each other.
  if
    wanted
    and wanted.size > 1
    and held.name ~= "u8"
    and wanted ~= held
    and not (wanted.least and held.least and wanted.size == held.size)
  then
    return ("the buffer holds %s, not %s"):format(held.name, wanted.name)
  end
end

---@param given number|boolean
---@param declared string?
---@param in_ptx string? its type there, where an integer has no sign
---@return string? bytes
---@return string? problem
local function pack_number(given, declared, in_ptx)
  local kind = declared and types.of_c(declared)
  if in_ptx and not declared then
    kind = types.by_name[math.type(given) and given < 0 and in_ptx:gsub("u", "i") or in_ptx]
  end
  if declared == "bool" then
    local truth = ({ [true] = "\1", [false] = "\0", [0] = "\0", "\1" })[given]
    return truth, select(2, values.expected("true or false", given))
  elseif kind then
    return types.pack(kind, given)
  elseif not declared then
    return nil,
      ('its type isn\'t recorded; state it, as in occ.scalar("%s", %s)'):format(
        math.type(given) == "float" and "f32" or "i32",
        given
      )
  end
  return values.expected(declared:find "%*[%a ]*$" and "a buffer, a recipe or occ.null" or "an occ.struct", given)
end

---@param given occlua.Described
---@param kernel occlua.KernelFacts
---@param position integer
---@param buffers { type: string }[]
---@return occlua.Bytes?
---@return string? problem
local function pack_argument(given, kernel, position, buffers)
  local declared, size = (kernel.parameter_types or {})[position], kernel.parameter_sizes[position]
  if type(given) ~= "table" then
    local bytes, wrong = pack_number(given --[[@as number]], declared, (kernel.ptx_types or {})[position])
    return bytes and { bytes = bytes, pointers = {} }, wrong
  end
  local is_pointer, kind = declared and declared:find "%*[%a ]*$", declared and types.of_c(declared)
  local packed = given.buffer and { type = "ptr", bytes = NULL, pointers = { { offset = 0, buffer = given.buffer } } }
    or given
  local what = given.buffer and "a buffer" or packed.type == "struct" and "a struct" or "a scalar " .. packed.type
  if is_pointer and packed.type ~= "ptr" then
    return nil, "expected a buffer, a recipe or occ.null, got " .. what
  elseif
    declared and not is_pointer and given.buffer
    or kind and packed.type ~= kind.name and not (kind.least and packed.type:find "^[iu]")
  then
    return nil, ("expected %s, got %s"):format(kind and "a number" or "a scalar or an occ.struct", what)
  elseif #packed.bytes ~= size then
    return nil, ("it has %d bytes, but %s of %d was given"):format(size, what, #packed.bytes)
  end
  local wrong = declared and given.buffer and mismatch(declared, buffers[given.buffer])
  return not wrong and packed --[[@as occlua.Bytes]] or nil, wrong or nil
end

---@param kernel occlua.KernelFacts
---@param described occlua.Described[]
---@param buffers { type: string }[]
---@return occlua.Bytes[]
function arguments.pack(kernel, described, buffers)
  local sizes, declared, name = kernel.parameter_sizes, kernel.parameter_types or {}, names.brief(kernel.name)
  if #described ~= #sizes then
    problem.raise(
      "%s takes %d argument%s%s, but got %d",
      name,
      #sizes,
      #sizes == 1 and "" or "s",
      #declared > 0 and " (" .. table.concat(declared, ", ") .. ")" or "",
      #described
    )
  end
  local packed = {}
  for i, given in ipairs(described) do
    local bytes, wrong = pack_argument(given, kernel, i, buffers)
    packed[i] = bytes
      or problem.raise("argument %d of %s%s: %s", i, name, declared[i] and " (" .. declared[i] .. ")" or "", wrong)
  end
  return packed
end

---@param variables table<string, integer> the code's, with their sizes
---@param described table<string, occlua.Described>
---@param buffers { type: string, count: integer }[]
---@return table<string, table> by symbol
function arguments.pack_symbols(variables, described, buffers)
  local known = tables.map(
    next(described) and maps.keys(variables) or {},
    function(symbol)
      return not symbol:find "^[$.]"
        and not symbol:find "^__nv"
        and { symbol = symbol, name = binary.demangle(symbol) }
    end
  )
  local packed = {}
  for name, given in
    pairs(described --[[@as table<string, table>]])
  do
    local matches = names.match(name, known)
    if #matches ~= 1 then
      problem.raise(
        "symbols: the code has %s __constant__ or __device__ variable '%s'%s",
        #matches > 1 and "more than one" or "no",
        name,
        require("occlua.base.suggest").hint(name, tables.map(known, function(variable) return variable.name end))
      )
    end
    local room, memory = variables[matches[1].symbol], buffers[given.buffer]
    local size = memory and memory.count * types.by_name[memory.type].size or #given.bytes
    if size > room or not memory and size < room then
      problem.raise("symbols: %s has %d bytes, but %d were given", name, room, size)
    end
    packed[matches[1].symbol] = given
  end
  return packed
end

---@param packed occlua.Bytes
---@param buffers occlua.Buffer[]
---@return string bytes with the addresses in place
function arguments.bind(packed, buffers)
  local bytes = packed.bytes
  for _, pointer in ipairs(packed.pointers) do
    bytes = bytes:sub(1, pointer.offset)
      .. ("<i8"):pack(buffers[pointer.buffer]:address())
      .. bytes:sub(pointer.offset + 9)
  end
  return bytes
end

return arguments
