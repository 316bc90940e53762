-- The element types of buffers and scalars, as bytes and back.
local lists = require "occlua.base.lists"
local values = require "occlua.base.values"

local types = {}

---@class occlua.Type
---@field name string
---@field code integer its number in kernels/data.cu
---@field size integer
---@field format string for string.pack
---@field least integer? of an integer type
---@field most integer? Lua's integers end before u64 does
---@field fraction_bits integer? of a 16-bit float

types.names = { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64" }

---@type table<string, occlua.Type>
types.by_name = {}
for i, name in ipairs(types.names) do
  local bits = tonumber(name:match "%d+")
  local kind = { name = name, code = i - 1, size = bits // 8 }
  if name:find "^[iu]" then
    local signed = name:find "^i"
    kind.format = (signed and "<i" or "<I") .. kind.size
    kind.least = signed and -1 << bits - 1 or 0
    kind.most = bits == 64 and math.maxinteger or (1 << bits - (signed and 1 or 0)) - 1
  else
    kind.format = ({ f32 = "<f", f64 = "<d" })[name] or "<I2"
    kind.fraction_bits = ({ f16 = 10, bf16 = 7 })[name]
  end
  types.by_name[name] = kind
end

local C_NAMES = {
  ["char"] = "i8",
  ["signed char"] = "i8",
  ["unsigned char"] = "u8",
  ["short"] = "i16",
  ["unsigned short"] = "u16",
  ["int"] = "i32",
  ["unsigned int"] = "u32",
  ["long"] = "i64",
  ["long long"] = "i64",
  ["unsigned long"] = "u64",
  ["unsigned long long"] = "u64",
  ["__half"] = "f16",
  ["__nv_bfloat16"] = "bf16",
  ["float"] = "f32",
  ["double"] = "f64",
}

---@param name string a C++ type, as the demangler spells it
---@return occlua.Type?
function types.of_c(name) return types.by_name[C_NAMES[name]] end

---@param declared string a parameter's type
---@return string? target what it points at, if it is a pointer
function types.target_of(declared) return declared:gsub(" restrict$", ""):gsub(" const$", ""):match "^(.*)%*$" end

---@param name string what a pointer points at, as "float4 const"
---@return occlua.Type? element
---@return integer lanes of a vector type, or 1
function types.of_pointee(name)
  local plain = name:gsub(" const", ""):gsub(" volatile", "")
  local scalar, lanes = plain:match "^(%a+)([1-4])$"
  return types.of_c(lanes and scalar:gsub("^u", "unsigned "):gsub("longlong", "long long") or plain),
    tonumber(lanes) or 1
end

---@type occlua.Check
function types.check(name)
  if types.by_name[name] then
    return types.by_name[name]
  end
  return values.expected("a type (" .. table.concat(types.names, ", ") .. ")", name)
end

---Rounds to nearest, ties to even.
---@param number number
---@param fraction_bits integer
---@return integer bits
local function narrow(number, fraction_bits)
  local bits = ("<i8"):unpack(("<d"):pack(number))
  local sign, exponent, fraction = bits >> 48 & 0x8000, bits >> 52 & 0x7ff, bits & (1 << 52) - 1
  local infinity, bias = 0x7fff >> fraction_bits << fraction_bits, (1 << 14 - fraction_bits) - 1
  if exponent == 0x7ff then
    return sign | infinity | (fraction ~= 0 and 1 << fraction_bits - 1 or 0)
  end
  local biased = exponent - 1023 + bias
  local dropped = math.min(52 - fraction_bits + math.max(0, 1 - biased), 60)
  local whole = fraction | 1 << 52
  local rounded = (whole + (1 << dropped - 1) - 1 + (whole >> dropped & 1)) >> dropped
  return sign | math.min(infinity, (math.max(biased, 1) - 1 << fraction_bits) + rounded)
end

---@param bits integer
---@param fraction_bits integer
---@return number
local function widen(bits, fraction_bits)
  local top, bias = 0x7fff >> fraction_bits, (1 << 14 - fraction_bits) - 1
  local exponent, fraction = bits >> fraction_bits & top, (bits & (1 << fraction_bits) - 1) / (1 << fraction_bits)
  local size = exponent == top and (fraction == 0 and math.huge or 0 / 0)
    or exponent == 0 and fraction * 2.0 ^ (1 - bias)
    or (1 + fraction) * 2.0 ^ (exponent - bias)
  return bits >= 0x8000 and -size or size
end

---@param kind occlua.Type
---@param value any
---@return string? bytes
---@return string? problem
function types.pack(kind, value)
  local number = type(value) == "boolean" and (value and 1 or 0) or value
  if not math.type(number) then
    return values.expected("a number", value)
  elseif kind.least then
    local whole = math.tointeger(number)
    if kind.name == "u64" and (whole or number >= 2 ^ 63 and number < 2 ^ 64) then
      return ("<i8"):pack(whole or math.floor(number - 2 ^ 64)) -- as Lua reads 0xffffffffffffffff
    elseif not whole or whole < kind.least or whole > kind.most then
      return values.expected(("a whole number from %d to %d"):format(kind.least, kind.most), value)
    end
    return kind.format:pack(whole)
  end
  local bytes = kind.format:pack(kind.fraction_bits and narrow(number, kind.fraction_bits) or number)
  if
    math.abs(number) > 65504
    and math.abs(number) < math.huge
    and math.abs(types.unpack(kind, bytes)[1]) == math.huge
  then
    return values.expected("a number within the range of " .. kind.name, value)
  end
  return bytes
end

---@param kind occlua.Type
---@param list any[]
---@return string? bytes
---@return string? problem
function types.pack_list(kind, list)
  if not lists.is_list(list) then
    return values.expected("a list of numbers", list)
  end
  local pieces = {}
  for i = 1, #list do
    local bytes, wrong = types.pack(kind, list[i])
    if not bytes then
      return nil, ("item %d: %s"):format(i, wrong)
    end
    pieces[i] = bytes
  end
  return table.concat(pieces)
end

---@param kind occlua.Type
---@param bytes string
---@return number[]
function types.unpack(kind, bytes)
  local list, format, size, fraction_bits = {}, kind.format, kind.size, kind.fraction_bits
  for i = 1, #bytes // size do
    local number = format:unpack(bytes, (i - 1) * size + 1)
    list[i] = fraction_bits and widen(number, fraction_bits) or number
  end
  return list
end

return types
