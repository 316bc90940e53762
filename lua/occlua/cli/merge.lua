-- occlua merge: the command line of occ.merge.
local occ = require "occlua"

local command = {}

---@type occlua.Command
command.spec = {
  name = "occlua merge",
  summary = "Add the rows of several stores of one plan to one store",
  example = "occlua merge all.db shard-*.db",
  { "out", "the store to make or add to" },
  { "stores", "the stores to read", count = "+", value = "STORE" },
  { "--force", "merge stores of different plans", switch = true },
}

---@param arguments occlua.CommandLine
---@param out occlua.Output
function command.run(arguments, out)
  local added = occ.merge(arguments.out, arguments.stores, { force = arguments.force })
  out:say("%d new %s in %s.", added, added == 1 and "row" or "rows", arguments.out)
end

return command
