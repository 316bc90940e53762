-- The helpers that drop nil and false, which their callers are leaving for those of lists.lua.
local tables = {}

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

---@param list any[]
---@return any[]
function tables.compact(list) return tables.map(list, function(item) return item end) end

return tables
