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
  local remedies = {} -- several gaps often share one
  for row in t:where(function(row) return row.advice end):rows() do
    local gap, remedy = row.advice:match "^(.-); (.*)$"
    local shared = remedies[remedy or ""]
    out:say("\n%s: %s.", row.part, shared and ("%s; do as under '%s' above"):format(gap, shared) or row.advice)
    remedies[remedy or row.part] = remedies[remedy or row.part] or row.part
  end
end

return command
