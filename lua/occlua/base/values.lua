-- Checks of single values. Each returns the value in its normal form, or nil and what is wrong.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local tables = require "occlua.base.tables"

local values = {}

---@alias occlua.Check fun(value: any): any, string?
---@alias occlua.Shape integer|integer[]|string 256, {16, 16} or "16x16"; once checked, it is no string

local LARGEST = 1 << 53
local UNITS = { [""] = 1, b = 1, k = 2 ^ 10, kb = 2 ^ 10, kib = 2 ^ 10, m = 2 ^ 20, mb = 2 ^ 20, mib = 2 ^ 20 }
local math_type, tointeger = math.type, math.tointeger

---A value as the user might have written it.
---@param value any
---@return string
function values.show(value)
  if type(value) == "string" then
    return '"' .. (#value > 60 and value:sub(1, 57) .. "..." or value):gsub("%c", "?") .. '"'
  elseif type(value) ~= "table" then
    return type(value) == "function" and "a function" or tostring(value)
  elseif getmetatable(value) and getmetatable(value).__tostring then
    return getmetatable(value).__name and "a " .. getmetatable(value).__name or tostring(value)
  elseif #value > 4 or not lists.is_list(value) then
    return "a table"
  end
  return "{" .. table.concat(tables.map(value, function(item)
    return type(item) == "table" and "{...}" or values.show(item)
  end), ", ") .. "}"
end

---@param what string
---@param value any
---@return nil
---@return string
function values.expected(what, value)
  return nil, ("expected %s, got %s"):format(what, values.show(value))
end

---@param value any
---@param least integer
---@param most integer
---@return integer?
local function whole(value, least, most)
  local number = math_type(value) and tointeger(value)
  return number and number >= least and number <= most and number or nil
end

---@param least integer
---@param most integer?
---@return occlua.Check
function values.integer(least, most)
  local what = most and ("a whole number from %d to %d"):format(least, most)
    or ("a whole number of %d or more"):format(least)
  return function(value)
    local number = whole(value, least, most or LARGEST)
    if number then
      return number
    end
    return values.expected(math_type(value) and value > LARGEST and "a number up to 2^53" or what, value)
  end
end

values.count = values.integer(0)
values.positive = values.integer(1)

---Bytes as people write them: 49152, 2^20, "48K" or "48KiB".
---@type occlua.Check
function values.size(value)
  local number = value
  if type(value) == "string" then
    local digits, unit = value:match "^(%d+%.?%d*) ?(%a*)$"
    local scale = unit and UNITS[unit:lower()]
    number = scale and tonumber(digits) * 1.0 * scale
  end
  local bytes = whole(number, 0, LARGEST)
  if bytes then
    return bytes
  end
  return values.expected("a size such as 49152 or 48K", value)
end

---@param text string
---@return table sides false where one isn't a number
local function split_shape(text)
  local sides = {}
  for side in (text:gsub("×", "x") .. "x"):gmatch "%s*([^xX]-)%s*[xX]" do
    sides[#sides + 1] = side:find "^[%d.]+$" and tonumber(side) or false
  end
  return sides
end

---256, {16, 16}, {x = 16, y = 16} or "16x16". One side gives an integer, and more give a list.
---@type occlua.Check
function values.shape(value)
  local single = whole(value, 1, LARGEST)
  if single then
    return single
  end
  local sides = type(value) == "string" and split_shape(value) or value
  if type(sides) == "table" and sides.x and #sides == 0 then
    local named = { sides.x, sides.y or sides.z and 1, sides.z }
    sides = #maps.keys(sides) == #maps.keys(maps.pick(sides, { "x", "y", "z" })) and named
  end
  if lists.is_list(sides) and #sides >= 1 and #sides <= 3 then
    local shape = {}
    for i = 1, #sides do
      shape[#shape + 1] = whole(sides[i], 1, LARGEST)
    end
    if #shape == #sides then
      return #shape == 1 and shape[1] or shape
    end
  end
  return values.expected("a whole number of 1 or more, or up to three as in {16, 16} or 16x16", value)
end

---@param shape occlua.Shape
---@return integer x
---@return integer y
---@return integer z
function values.sides(shape)
  if type(shape) == "table" then
    return shape[1], shape[2] or 1, shape[3] or 1
  end
  return shape --[[@as integer]], 1, 1
end

---@param shape occlua.Shape
---@return integer
function values.volume(shape)
  local x, y, z = values.sides(shape)
  return x * y * z
end

---A value as a Table holds it: a list such as {16, 16} becomes "16x16".
---@param value any
---@return any
function values.label(value)
  return type(value) == "table" and table.concat(tables.map(value, tostring), "x") or value
end

---@param kind string
---@param what string
---@return occlua.Check
local function of_type(kind, what)
  return function(value)
    if type(value) == kind then
      return value
    end
    return values.expected(what, value)
  end
end

values.boolean = of_type("boolean", "true or false")
values.string = of_type("string", "a string")
values.table = of_type("table", "a table")
values.callable = of_type("function", "a function")

---@type occlua.Check
function values.any(value)
  return value
end

---Text for a path, a name or a flag.
---@type occlua.Check
function values.word(value)
  if type(value) == "string" and value ~= "" and not value:find "[\0\n]" then
    return value
  end
  return values.expected("a line of text", value)
end

---@type occlua.Check
function values.number(value)
  if math_type(value) and math.abs(value) < math.huge then
    return value
  end
  return values.expected("a finite number", value)
end

---@type occlua.Check
function values.amount(value)
  if values.number(value) and value >= 0 then
    return value
  end
  return values.expected("a number of 0 or more", value)
end

---@param check occlua.Check
---@return occlua.Check that takes a function too
function values.or_function(check)
  return function(value)
    if type(value) == "function" then
      return value
    end
    return check(value)
  end
end

---@param choices any[]
---@return occlua.Check
function values.one_of(choices)
  local known = lists.positions(choices)
  return function(value)
    if known[value] then
      return value
    end
    return values.expected("one of " .. table.concat(choices, ", "), value)
  end
end

---@param check occlua.Check
---@param most integer?
---@return occlua.Check
function values.list_of(check, most)
  return function(list)
    if not lists.is_list(list) then
      return values.expected("a list", list)
    elseif most and #list > most then
      return nil, ("expected at most %d items, got %d"):format(most, #list)
    end
    local checked = {}
    for i = 1, #list do
      local item, wrong = check(list[i])
      if wrong then
        return nil, ("item %d: %s"):format(i, wrong)
      end
      checked[i] = item
    end
    return checked
  end
end

local word_list = values.list_of(values.word)

---One word, or a list of them.
---@type occlua.Check
function values.words(value)
  return word_list(type(value) == "string" and { value } or value)
end

return values
