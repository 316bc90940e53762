-- occlua results
local values = require "occlua.base.values"

local command = {}

command.spec = {
  name = "occlua results",
  summary = "Show, convert or report the rows of a store or of another tuner's file",
  example = "occlua results sgemm.db --t4 sgemm_T4.json",
  { "file", "a store, a T4 file or a Kernel Tuner cache" },
  { "--t4", "write the rows in the T4 format", value = "FILE" },
  { "--kernel-tuner", "write the rows as a Kernel Tuner cache", value = "FILE" },
  { "--emit", "write the winner as a C header", value = "FILE.h" },
  { "--all", "include the rows from before the plan was edited", switch = true },
  { "--top", "how many of the best rows to show", value = "N", check = values.positive, default = 10 },
  "format",
  "html",
}

---@param given table
---@param out occlua.Output
function command.run(given, out)
  local occ = require "occlua"
  local t, about = occ.load(given.file, { all = given.all })
  if not about then
    require("occlua.base.problem").raise("%s is no store, T4 file or Kernel Tuner cache", given.file)
  end
  if out.format ~= "table" then
    out:result(t)
  end
  out.aside:write(require("occlua.report.tuning").describe(t, about, given.top, function() end))
  for _, format in ipairs { "t4", "kernel_tuner" } do
    if given[format] then
      occ.export(given.file, given[format], format)
    end
  end
  if given.html then
    occ.report.tune(t, about):save(given.html)
  end
  if given.emit then
    occ.emit(about, given.emit)
  end
end

return command
