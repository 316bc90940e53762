-- An array that is indexed at run time. Registers can't be, so the array lies in local memory, which is as slow as
-- global memory. Its sign is a local load or store that is no spill, and whose address isn't a fixed place on the
-- stack.
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"

local COST_OF_AN_ACCESS = 20

local ADVICE = "An array is indexed at run time here, so it lies in local memory and not in registers. "
  .. "Make every index a constant, as #pragma unroll does in a loop with fixed bounds. "
  .. "If the index depends on data, put the array in shared memory, or in constant memory if it is a table."

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  if subject.kernel.stack == 0 then -- ptxas has turned what the PTX shows into comparisons
    return {}
  end
  local accesses = lines.select(subject, function(instruction) return instruction.is_indexed end)
  return lists.map(lines.gather(accesses), function(line)
    return lines.finding(line, #line.instructions, COST_OF_AN_ACCESS * line.runs, ADVICE)
  end)
end

---@type occlua.FindingKind
return { find = find, unit = "access", units = "accesses" }
