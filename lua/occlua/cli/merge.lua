-- occlua merge
local command = {}

command.spec = {
  name = "occlua merge",
  summary = "Add the rows of several stores of one plan to one store",
  example = "occlua merge all.db shard-*.db",
  { "out", "the store to make or add to" },
  { "stores", "the stores to read", count = "+", value = "STORE" },
  { "--force", "merge stores of different plans", switch = true },
}

---@param given table
---@param out occlua.Output
function command.run(given, out)
  local added = require("occlua").merge(given.out, given.stores, { force = given.force })
  out:say("%d new row%s in %s.", added, added == 1 and "" or "s", given.out)
end

return command
