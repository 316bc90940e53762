-- Division or remainder of 64-bit integers by a value that isn't a constant. The GPU has no instruction for it, so the
-- compiler calls a routine of its own.
local flow = require "occlua.explain.flow"
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"
local statements = require "occlua.explain.statements"

local COST_OF_A_CALL = 80
local FARTHEST_LINE = 8

local ADVICE = "A 64-bit integer is divided by a value that is known only at run time, which takes dozens of "
  .. "instructions. Use 32-bit integers if the values fit (size_t has 64), make the divisor a constant or a template "
  .. "argument, or use a shift or a mask for a power of two."

---@param instruction occlua.Instruction
---@return boolean
local function is_division(instruction)
  local operation = instruction.callee and instruction.callee:match "__cuda_sm%d+_(%a+)_[su]64$"
  return operation == "div" or operation == "rem"
end

---@param code string
---@return boolean whether it divides by something other than a number
local function divides(code) return code:find "[/%%]=?%s*[%a_(*]" ~= nil end

---@param place { source: occlua.SourceFile?, line: integer? }
---@param texts string[]
---@return boolean
local function shows_division(place, texts)
  local statement = statements.at(place.source, place.line) or ""
  return divides(statement) or lists.any(statements.macros_in(statement, texts), function(macro) return divides(macro.body) end)
end

---@param call occlua.Instruction
---@return occlua.Instruction[] readers of its result, also through copies
local function users_of(call)
  local users, is_listed = { call }, { [call] = true }
  for _, user in ipairs(users) do -- it grows as readers are met
    if user == call or user.kind == "move" then
      for _, reader in ipairs(flow.readers(user)) do
        if not is_listed[reader] then
          is_listed[reader] = true
          table.insert(users, reader)
        end
      end
    end
  end
  return users
end

---The compiler gives the call no line when it adds a short path for small values, and so it seems to belong to the line
---before. The division is then where its result is used, or a little further on.
---@param call occlua.Instruction
---@param texts string[]
---@return { source: occlua.SourceFile?, line: integer? }
local function place_of(call, texts)
  if not statements.at(call.source, call.line) then
    return call
  end
  local candidates = users_of(call)
  for distance = 1, FARTHEST_LINE do
    table.insert(candidates, { source = call.source, line = call.line + distance })
  end
  return lists.find(candidates, function(place) return shows_division(place, texts) end) or call
end

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  local calls, texts = lines.select(subject, is_division), subject.sources:texts()
  return lists.map(lines.gather(calls, function(call) return place_of(call, texts) end), function(line)
    return lines.finding(line, #line.instructions, COST_OF_A_CALL * line.runs, ADVICE)
  end)
end

---@type occlua.FindingKind
return { find = find, unit = "division" }
