-- Small helpers for plain Lua tables.
local tables = {}

---A new table with the fields of all the arguments, later ones winning. A nil is skipped.
---@param ... table?
---@return table
function tables.merge(...)
  local merged = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---A new list with the items of all the arguments. A nil is skipped.
---@param ... any[]?
---@return any[]
function tables.join(...)
  local joined = {}
  for i = 1, select("#", ...) do
    local list = select(i, ...) or {}
    table.move(list, 1, #list, #joined + 1, joined)
  end
  return joined
end

---The results of `f` that are neither nil nor false.
---@param list any[]
---@param f fun(item: any): any
---@return any[]
function tables.map(list, f)
  local results = {}
  for _, item in ipairs(list) do
    results[#results + 1] = f(item) or nil
  end
  return results
end

---@generic T
---@param list T[]
---@param keep fun(item: T): any
---@return T[] items for which it is neither nil nor false
function tables.filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    if keep(item) then
      kept[#kept + 1] = item
    end
  end
  return kept
end

---@param list any[]
---@return any[] items that aren't false
function tables.compact(list) return tables.filter(list, function(item) return item end) end

---@param list any[]
---@return table<any, integer> positions of each item's first occurrence
function tables.positions(list)
  local positions = {}
  for i = #list, 1, -1 do
    positions[list[i]] = i
  end
  return positions
end

---Orders any two values: by type first, and false before true.
---@param a any
---@param b any
---@return boolean
function tables.precedes(a, b)
  local kind = type(a)
  if kind ~= type(b) then
    return kind < type(b)
  elseif kind == "number" or kind == "string" then
    return a < b
  end
  return tostring(a) < tostring(b)
end

---@param map table
---@return any[] keys sorted
function tables.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, tables.precedes)
  return keys
end

---@generic T
---@param list T[]
---@return T[] items each once, sorted
function tables.distinct(list) return tables.keys(tables.positions(list)) end

---@generic T
---@param list T[]
---@param count integer
---@param rank fun(item: T): any, any the second breaks ties
---@return T[] items the least so many, in order
function tables.least(list, count, rank)
  local firsts, seconds, order, is_sorted = {}, {}, {}, true
  local function before(a, b)
    return firsts[a] < firsts[b]
      or firsts[a] == firsts[b] and (seconds[a] < seconds[b] or seconds[a] == seconds[b] and a < b)
  end
  local bar
  for i = 1, #list do
    firsts[i], seconds[i] = rank(list[i])
    if not bar or before(i, bar) then
      is_sorted, order[#order + 1] = is_sorted and (i == 1 or before(order[#order], i)), i
    end
    if #order // 4 > count then -- keeps the work linear where few are wanted of many
      table.sort(order, before)
      order = table.move(order, 1, count, 1, {})
      bar = order[count]
    end
  end
  if not is_sorted then
    table.sort(order, before)
  end
  local least = {}
  for i = 1, math.min(count, #order) do
    least[i] = list[order[i]]
  end
  return least
end

---@param map table
---@param keys any[]
---@return table picked the fields of `map` with those keys
function tables.pick(map, keys)
  local picked = {}
  for _, key in ipairs(keys) do
    picked[key] = map[key]
  end
  return picked
end

---@param value any
---@return boolean is_list true for a table whose keys are exactly 1 to n
function tables.is_list(value)
  if type(value) ~= "table" then
    return false
  end
  local count, length = 0, #value
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > length then
      return false
    end
    count = count + 1
  end
  return count == length
end

---@param f fun(key: any): any
---@return table results of `f` by key, each worked out once
function tables.memo(f)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = f(key) or false
      return known[key]
    end,
  })
end

---A value for a `<close>` variable, which calls `f` when it goes out of scope.
---@param f fun(guard: table, raised: any)
---@return table
function tables.on_close(f) return setmetatable({}, { __close = f }) end

return tables
