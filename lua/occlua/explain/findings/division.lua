-- Division or remainder of 64-bit integers by a value that isn't a constant. The GPU has no instruction for it, so the
-- compiler calls a routine of its own.
local divisions = require "occlua.explain.divisions"
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"
local statements = require "occlua.explain.statements"

local COST_OF_A_CALL = 80

local ADVICE = "A 64-bit integer is divided by a value that is known only at run time, which takes dozens of "
  .. "instructions. Use 32-bit integers if the values fit (size_t has 64), make the divisor a constant or a template "
  .. "argument, or use a shift or a mask for a power of two."

---The compiler divides once before a loop with a step that isn't constant, to unroll it. That is no finding.
---@param call occlua.Instruction
---@return boolean
local function counts_turns(call)
  local step = (statements.at(call) or ""):match "^%s*for%s*%([^;/]*;[^;/]*;([^/]*)"
  if divisions.operator_of(call) ~= "/" or not step or not step:find "[+-]?=" then
    return false
  end
  return lists.any(call.routine.instructions, function(each)
    return lines.is_same(each, call) and each.loop_depth > call.loop_depth
  end)
end

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  local calls = lines.select(subject, function(each) return divisions.operator_of(each) and not counts_turns(each) end)
  if #calls == 0 then
    return {}
  end
  return lists.map(lines.gather(calls, divisions.placer(subject)), function(line)
    return lines.finding(line, #line.instructions, COST_OF_A_CALL * line.runs, ADVICE)
  end)
end

---@type occlua.FindingKind
return { find = find, unit = "division" }
