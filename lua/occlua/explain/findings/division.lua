-- Division or remainder of 64-bit integers by a value that isn't a constant. The GPU has no instruction for it, so the
-- compiler calls a routine of its own.
--
-- It gives that call no line when it adds a short path for small values, and the call then seems to belong to the line
-- before. So the source is searched for the / or the %: on that line, where the result is used, and a little further
-- on.
local flow = require "occlua.explain.flow"
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"
local statements = require "occlua.explain.statements"

local COST_OF_A_CALL = 80
local FARTHEST_LINE = 8
local OPERATORS = { div = "/", rem = "%%" } -- as patterns

local ADVICE = "A 64-bit integer is divided by a value that is known only at run time, which takes dozens of "
  .. "instructions. Use 32-bit integers if the values fit (size_t has 64), make the divisor a constant or a template "
  .. "argument, or use a shift or a mask for a power of two."

---@param instruction occlua.Instruction
---@return string? operator nil unless it calls for a division
local function operator_of(instruction)
  return OPERATORS[(instruction.callee or ""):match "__cuda_sm%d+_(%a+)_[su]64$"]
end

---@param place occlua.Place
---@param operator string
---@param texts string[]
---@return integer count of the uses of that operator there, with a divisor that is no number
local function count_at(place, operator, texts)
  local code = statements.line_at(place) or ""
  for _, macro in ipairs(statements.macros_in(code, texts)) do
    code = code .. ";" .. macro.body
  end
  return select(2, (code .. " next_line"):gsub(operator .. "=?%s*[%a_(*]", ""))
end

---@param call occlua.Instruction
---@return integer count of the calls for the same operator since the compiler last named a line
local function calls_before(call)
  local instructions, count = call.routine.instructions, 0
  for index = call.index - 1, 1, -1 do
    if instructions[index].frames ~= call.frames then
      break
    elseif operator_of(instructions[index]) == operator_of(call) then
      count = count + 1
    end
  end
  return count
end

---The compiler divides once before a loop with a step that isn't constant, to unroll it. That is no finding.
---@param call occlua.Instruction
---@return boolean
local function counts_turns(call)
  local step = (statements.at(call) or ""):match "^%s*for%s*%([^;/]*;[^;/]*;([^/]*)"
  if operator_of(call) ~= "/" or not step or not step:find "[+-]?=" then
    return false
  end
  return lists.any(call.routine.instructions, function(each)
    return each.line == call.line and each.loop_depth > call.loop_depth
  end)
end

---@param call occlua.Instruction
---@param texts string[]
---@return occlua.Place
local function place_of(call, texts)
  if not statements.line_at(call) then
    return call
  end
  local operator, to_pass = assert(operator_of(call)), calls_before(call)
  local function divides(place) return count_at(place, operator, texts) > 0 end
  local found = lists.find(flow.reach(call, flow.readers, flow.is_move), divides)
  if found and (found.line ~= call.line or to_pass == 0) then
    return found
  end
  for line = call.line, call.line + FARTHEST_LINE do
    local place = { source = call.source, line = line }
    local count = count_at(place, operator, texts)
    if count > to_pass then
      return place
    elseif count > 0 then
      found, to_pass = place, to_pass - count
    end
  end
  return found or call
end

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  local calls = lines.select(subject, function(each) return operator_of(each) and not counts_turns(each) end)
  local texts = subject.sources:texts()
  return lists.map(lines.gather(calls, function(call) return place_of(call, texts) end), function(line)
    return lines.finding(line, #line.instructions, COST_OF_A_CALL * line.runs, ADVICE)
  end)
end

---@type occlua.FindingKind
return { find = find, unit = "division" }
