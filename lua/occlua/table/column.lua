-- What is worked out from the cells of one column: their counts, their range and their order.
-- An empty cell and a NaN are alike here: neither is counted, and both sort last.
local lists = require "occlua.base.lists"

local column = {}

local EMPTY = {}

---@param read occlua.CellReader
---@param count integer of rows
---@return table<occlua.Cell, integer> counts the number of rows with each value
---@return table<occlua.Cell, integer> firsts the first row with each value
function column.tally(read, count)
  local counts, firsts = {}, {}
  for index = 1, count do
    local cell = read(index)
    if counts[cell] then
      counts[cell] = counts[cell] + 1
    elseif cell ~= nil and cell == cell then
      counts[cell] = 1
      firsts[cell] = index
    end
  end
  return counts, firsts
end

---The range of the finite numbers that are above `floor`.
---@param read occlua.CellReader
---@param count integer of rows
---@param floor number
---@return number? least nil if there is no such number
---@return number? most
function column.extent(read, count, floor)
  local least, most = math.huge, -math.huge
  for index = 1, count do
    local cell = read(index)
    if math.type(cell) and cell > floor and cell < math.huge then
      if cell < least then
        least = cell
      end
      if cell > most then
        most = cell
      end
    end
  end
  if least > most then
    return nil, nil
  end
  return least, most
end

---Compute capabilities are text, but they sort as numbers, so that "10.0" comes after "9.0".
---@param by_value table<occlua.Cell, any>
---@return occlua.Cell[] values its keys, sorted
function column.sorted_values(by_value)
  local sorted, capabilities = {}, {}
  local has_only_numbers = true
  for value in pairs(by_value) do
    sorted[#sorted + 1] = value
    if type(value) ~= "number" then
      has_only_numbers = false
    end
    if type(value) == "string" and value:find "^%d+%.%d$" then
      capabilities[value] = tonumber(value)
    end
  end
  if has_only_numbers then
    table.sort(sorted) -- several times quicker than with a function
  else
    table.sort(sorted, function(a, b) return lists.precedes(capabilities[a] or a, capabilities[b] or b) end)
  end
  return sorted
end

---@param counts table<occlua.Cell, integer>
---@param is_descending boolean
---@return table<any, integer> rows_before each value's first row, once they are sorted; EMPTY's too
local function rows_before_each(counts, is_descending)
  local sorted = column.sorted_values(counts)
  local rows_before, total = {}, 0
  for i = 1, #sorted do
    local value = sorted[is_descending and #sorted + 1 - i or i]
    rows_before[value] = total
    total = total + counts[value]
  end
  rows_before[EMPTY] = total
  return rows_before
end

---A counting sort, which is stable, and quick because most columns have few values.
---@param read occlua.CellReader
---@param count integer of rows
---@param is_descending boolean
---@return integer[] rows their numbers, in the order of their cells
function column.sorted_rows(read, count, is_descending)
  local cells, counts = {}, {}
  for index = 1, count do
    local cell = read(index)
    if cell == nil or cell ~= cell then
      cell = EMPTY
    end
    cells[index] = cell
    counts[cell] = (counts[cell] or 0) + 1
  end
  counts[EMPTY] = nil

  local last_place = rows_before_each(counts, is_descending)
  local rows = table.move(cells, 1, count, 1, {}) -- at its full length, as it is filled out of order
  for index = 1, count do
    local cell = cells[index]
    local place = last_place[cell] + 1
    last_place[cell] = place
    rows[place] = index
  end
  return rows
end

return column
