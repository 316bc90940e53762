-- Plain data as bytes and back. Equal data gives equal bytes, so they can also name it.
-- The keys in users' stores are hashes of these bytes, so the format must never change. A value is a letter, and then:
--   t   a count, and so many keys and values, by sorted key
--   s   a length, and the string
--   i   an integer;  d   a float
--   y   nothing, for true;  n   for false;  -   for nil
local digest = require "occlua.native.digest"
local maps = require "occlua.base.maps"

local pack = {}

local FORMATS = { s = "<s8", i = "<i8", d = "<d" }
local CONSTANTS = { y = true, n = false }

---Adds the bytes of a value to `pieces`.
---@param value any
---@param pieces string[]
local function put(value, pieces)
  local kind = math.type(value) or type(value)
  if kind == "table" then
    local keys = maps.keys(value)
    pieces[#pieces + 1] = ("<c1I4"):pack("t", #keys)
    for _, key in ipairs(keys) do
      put(key, pieces)
      put(value[key], pieces)
    end
  elseif kind == "string" then
    pieces[#pieces + 1] = ("<c1I8"):pack("s", #value)
    pieces[#pieces + 1] = value -- apart from its length, which spares a copy of a large one
  elseif kind == "integer" then
    pieces[#pieces + 1] = ("<c1i8"):pack("i", value)
  elseif kind == "float" then
    pieces[#pieces + 1] = ("<c1d"):pack("d", value)
  elseif kind == "boolean" then
    pieces[#pieces + 1] = value and "y" or "n"
  else
    assert(value == nil, kind)
    pieces[#pieces + 1] = "-"
  end
end

---@param value any nil, a boolean, a number, a string, or a table of these
---@return string
function pack.encode(value)
  local pieces = {}
  put(value, pieces)
  return table.concat(pieces)
end

---@param bytes string
---@param at integer? where the value starts
---@return any value
---@return integer after where the next one starts
function pack.decode(bytes, at)
  local tag, after = ("c1"):unpack(bytes, at)
  if FORMATS[tag] then
    return FORMATS[tag]:unpack(bytes, after)
  elseif tag ~= "t" then
    return CONSTANTS[tag], after
  end
  local value = {}
  local count = ("<I4"):unpack(bytes, after)
  after = after + 4
  for _ = 1, count do
    local key
    key, after = pack.decode(bytes, after)
    value[key], after = pack.decode(bytes, after)
  end
  return value, after
end

---@param value any
---@return string key 128 bits in hexadecimal
function pack.key(value)
  return digest.sha256(pack.encode(value)):sub(1, 32)
end

return pack
