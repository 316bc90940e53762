-- Finds the modules of a folder, so that a new format, reader or observer needs no line in any list.
local host = require "occlua.native.host"

local modules = {}

---Loads nothing. The folder's own init.lua is left out.
---@param folder string as a module is named, such as "occlua.tune.observers"
---@return string[] names of its files without ".lua", sorted
function modules.names_in(folder)
  local pattern = "^lua/" .. folder:gsub("%.", "/") .. "/([%w_]+)%.lua$"
  local names = {}
  for _, path in ipairs(host.list()) do
    local name = path:match(pattern)
    if name and name ~= "init" then
      table.insert(names, name)
    end
  end
  return names
end

return modules
