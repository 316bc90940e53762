-- A Lua function as plain data, so that a store can tell whether a plan's check is the one that it knows. What this
-- gives is part of the store's format.
local lists = require "occlua.base.lists"

local bytecode = {}

local DUMP_HEADER = 32 -- bytes before the function, in Lua 5.4
local NUMBER_CONSTANT, STRING_CONSTANT = 3, 4

---Reads a function's dump, as Lua's ldump.c writes it.
---@param f function
---@return string code without its line numbers, which any edit above it would change
---@return string[] texts among its constants, and those of the functions in it
function bytecode.read(f)
  local dump, at, kept, texts = string.dump(f, true), DUMP_HEADER + 1, {}, {}

  -- Seven bits to a byte, of which the last has its top bit set.
  local function read_count()
    local count = 0
    repeat
      local byte = dump:byte(at)
      count = (count << 7) | (byte & 127)
      at = at + 1
    until byte > 127
    return count
  end

  local function keep(size)
    local bytes = dump:sub(at, at + size - 1)
    table.insert(kept, bytes)
    at = at + size
    return bytes
  end

  local function read_constant()
    local kind = keep(1):byte() & 15
    if kind == NUMBER_CONSTANT then
      keep(8)
    elseif kind == STRING_CONSTANT then
      table.insert(texts, keep(read_count() - 1))
    end
  end

  local function read_function()
    read_count() -- its source
    read_count() -- its first line
    read_count() -- its last line
    keep(3) -- its parameters and the size of its stack
    keep(4 * read_count()) -- its instructions
    for _ = 1, read_count() do
      read_constant()
    end
    keep(3 * read_count()) -- where its upvalues are
    for _ = 1, read_count() do
      read_function()
    end
    at = at + 4 -- four empty lists of debugging data
  end

  read_function()
  return table.concat(kept), texts
end

---@param f function
---@return boolean whether it is neither C nor a part of occlua
function bytecode.is_users(f)
  local info = debug.getinfo(f, "S")
  return info.what ~= "C" and not info.source:find "^@occlua:lua"
end

---A function with the numbers, text, lists and functions that it closes over. Anything else becomes false.
---@param value any
---@param seen table<any, true>?
---@return any plain
function bytecode.describe(value, seen)
  seen = seen or {}
  local kind = type(value)
  if kind == "userdata" or kind == "thread" then
    return false
  elseif kind ~= "function" and kind ~= "table" then
    return value
  elseif seen[value] or (kind == "table" and (getmetatable(value) or not lists.is_list(value))) then
    return false
  end
  seen[value] = true
  local parts = {}
  if kind == "table" then
    for i, item in ipairs(value) do
      parts[i] = bytecode.describe(item, seen)
    end
  elseif bytecode.is_users(value) then
    parts.code = bytecode.read(value)
    for i = 1, debug.getinfo(value, "u").nups do
      local _, upvalue = debug.getupvalue(value, i)
      parts[i] = bytecode.describe(upvalue, seen)
    end
  end
  return parts
end

return bytecode
