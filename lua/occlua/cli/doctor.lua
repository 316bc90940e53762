-- occlua doctor
local command = {}

command.spec = {
  name = "occlua doctor",
  summary = "The driver, GPUs, compilers and headers that occlua finds, and what to do about each gap",
  example = "occlua doctor",
  "format",
}

---@param _ table
---@param out occlua.Output
function command.run(_, out)
  local t = require("occlua").doctor()
  if out.format ~= "table" then
    return out:result(t)
  end
  out:result(t:select("part", "found"))
  for row in t:where(function(row) return row.advice end):rows() do
    out:say("\n%s: %s.", row.part, row.advice)
  end
end

return command
