-- Helpers for tables that are used by key. None changes a table that it is passed.
local lists = require "occlua.base.lists"

local maps = {}

---A new table with the fields of all the arguments, later ones winning. An argument that is nil is skipped.
---@param ... table?
---@return table
function maps.merge(...)
  local merged = {}
  for i = 1, select("#", ...) do
    for key, value in pairs(select(i, ...) or {}) do
      merged[key] = value
    end
  end
  return merged
end

---@param map table
---@return table copy that shares the values, and has no metatable
function maps.copy(map) return maps.merge(map) end

---@param map table
---@return any[] keys sorted
function maps.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, lists.precedes)
  return keys
end

---@param map table
---@param keys any[]
---@return table picked the fields of `map` with those keys
function maps.pick(map, keys)
  local picked = {}
  for _, key in ipairs(keys) do
    picked[key] = map[key]
  end
  return picked
end

---@param map table
---@param keys any[]
---@return table rest the fields of `map` with other keys
function maps.without(map, keys)
  local rest = maps.copy(map)
  for _, key in ipairs(keys) do
    rest[key] = nil
  end
  return rest
end

---@param compute fun(key: any): any
---@return table results by key, each worked out when it is first read; nil is kept as false
function maps.memo(compute)
  return setmetatable({}, {
    __index = function(results, key)
      results[key] = compute(key) or false
      return results[key]
    end,
  })
end

return maps
