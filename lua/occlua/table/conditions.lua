-- How t:where{ column = value } compares a value, as a user writes it, with a cell.
local options = require "occlua.base.options"
local values = require "occlua.base.values"

local conditions = {}

---The columns whose cells may be compute capabilities, which are text such as "9.0".
conditions.HOLDS_CAPABILITIES = { device = true, cc = true }

---A device or a kernel stands for its name, {16, 16} for "16x16", and 9 among capabilities for "9.0".
---@param name string of the column
---@param value any
---@param read occlua.CellReader
---@return fun(index: integer): boolean test of whether a row has that value
function conditions.equal_to(name, value, read)
  if type(value) == "table" and value.name then
    value = value.name
  elseif type(value) == "table" then
    value = values.label(options.value("t:where: " .. name, values.list_of(values.number), value))
  end
  if math.type(value) and conditions.HOLDS_CAPABILITIES[name] then
    local as_text = ("%.1f"):format(value)
    return function(index)
      local cell = read(index)
      return cell == value or cell == as_text
    end
  end
  return function(index) return read(index) == value end
end

return conditions
