-- The module "occlua" for editors. The real one loads each function on first use, which they can't follow; this
-- names each function's home, where its annotations are.
local files = require "occlua.base.files"
local occ = require "occlua"

-- Takes a public name and its home, from a line of lua/occlua/init.lua.
local ENTRY = "\n  ([%w_]+) = function%(%) return (%(?require[^\n]*) end,"

---@return string source
return function()
  local lines = { "---@meta occlua", "", "---@class occlua", ("local occ = { version = %q }"):format(occ.version), "" }
  for name, home in files.read("lua/occlua/init.lua"):gmatch(ENTRY) do
    table.insert(lines, ("occ.%s = %s"):format(name, home))
  end
  return table.concat(lines, "\n") .. "\n\nreturn occ\n"
end
