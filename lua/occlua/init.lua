-- The public API. Each function is loaded on first use, so that a script pays only for what it calls.

---@type table<string, [string, string?]> the module behind each name, and its field unless it is the whole module
local HOMES = { report = { "occlua.report.pages" } }
for module, names in pairs {
  ["predict.occupancy"] = "occupancy best_block budget",
  ["predict.configure"] = "configure index position",
  ["predict.advice"] = "advise",
  ["predict.sweep"] = "sweep range",
  ["predict.batch"] = "batch=table",
  ["devices"] = "device=resolve devices=list define profile=load",
  ["table"] = "table=of_rows",
  ["table.load"] = "load=file",
  ["compile"] = "compile can_compile",
  ["inspect"] = "inspect",
  ["inspect.diff"] = "diff",
  ["gpu"] = "gpu=open gpus=list gpu_like=like",
  ["gpu.recipes"] = "zeros fill iota random data scalar struct null",
  ["gpu.verify"] = "verify",
  ["plan"] = "plan=open",
  ["plan.registers"] = "vary_registers=vary",
  ["tune"] = "run tune",
  ["tune.header"] = "emit",
  ["store.merge"] = "merge",
  ["store.foreign"] = "export",
  ["bench"] = "bench=run",
  ["plan.draft"] = "draft=write",
  ["doctor"] = "doctor=examine",
  ["command"] = "command=read",
} do
  for name, field in names:gmatch "([%w_]+)=?([%w_]*)" do
    HOMES[name] = { "occlua." .. module, field ~= "" and field or name }
  end
end

return setmetatable({ version = "0.1.0" }, {
  homes = HOMES,
  __index = function(occ, name)
    local home = HOMES[name]
    if home then
      local module = require(home[1])
      occ[name] = home[2] == nil and module or module[home[2]]
      return occ[name]
    end
  end,
  __pairs = function(occ)
    for name in pairs(HOMES) do
      occ[name] = occ[name]
    end
    return next, occ
  end,
})
