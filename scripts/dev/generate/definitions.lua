-- The module "occlua" for editors. The real one loads each function on first use, which they can't follow; this
-- names each function's home, where its annotations are.
local occ = require "occlua"
local tables = require "occlua.tables"

---@return string source
return function()
  local homes = getmetatable(occ).homes
  local lines = tables.map(tables.keys(homes), function(name)
    local module, field = table.unpack(homes[name])
    return ("occ.%s = require(%q)%s\n"):format(name, module, field and "." .. field or "")
  end)
  return ("---@meta occlua\n\n---@class occlua\nlocal occ = { version = %q }\n\n%s\nreturn occ\n"):format(
    occ.version,
    table.concat(lines)
  )
end
