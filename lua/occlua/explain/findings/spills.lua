-- Registers that ptxas has put in memory for want of room. It marks those stores and loads, so none is an array's.
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"

local COST_OF_A_WORD = 10
local MOST_LINES = 5

---@param kernel occlua.KernelFacts
---@return string advice on where more registers may come from
local function remedy(kernel)
  local fewer_values = "keep fewer values live at once"
  if kernel.registers == 255 then
    return "The kernel has the most registers that a thread can have, so " .. fewer_values .. ", or split it."
  elseif kernel.max_threads then
    return ("Loosen the __launch_bounds__ or cap that holds the kernel to %d registers, or %s.")
      :format(kernel.registers, fewer_values)
  elseif kernel.register_cap and kernel.register_cap < 255 then
    return ("Raise the cap of %d registers, or %s."):format(kernel.register_cap, fewer_values)
  end
  return ("The compiler chose %d registers; __launch_bounds__(THREADS, 1) lets it take more. Or %s.")
    :format(kernel.registers, fewer_values)
end

---@param instructions occlua.Instruction[]
---@return integer stored bytes
---@return integer loaded
---@return number cost
local function totals(instructions)
  local stored, loaded, cost = 0, 0, 0
  for _, instruction in ipairs(instructions) do
    if instruction.opcode:find "^ST" then
      stored = stored + instruction.spill_bytes
    else
      loaded = loaded + instruction.spill_bytes
    end
    cost = cost + COST_OF_A_WORD * lines.runs(instruction) * instruction.spill_bytes / 4
  end
  return stored, loaded, cost
end

---@param stored integer bytes
---@param loaded integer
---@return string sentence
local function traffic(stored, loaded)
  if stored == 0 then
    return ("%d bytes that were spilled to memory are reloaded here."):format(loaded)
  elseif loaded == 0 then
    return ("%d bytes of registers are spilled to memory here."):format(stored)
  end
  return ("%d bytes of registers are spilled to memory here, and %d are reloaded."):format(stored, loaded)
end

---For a kernel whose instructions or marks aren't known.
---@param subject occlua.Subject
---@return occlua.Finding[]
local function from_totals(subject)
  local stored, loaded = subject.kernel.spill_stores or 0, subject.kernel.spill_loads or 0
  if stored + loaded == 0 then
    return {}
  end
  local advice = ("The kernel spills %d bytes and reloads %d. %s"):format(stored, loaded, remedy(subject.kernel))
  return { { amount = stored + loaded, cost = COST_OF_A_WORD * (stored + loaded) / 4, advice = advice } }
end

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  local spills = lists.filter(subject.instructions, function(instruction) return instruction.spill_bytes end)
  if #spills == 0 then
    return from_totals(subject)
  end
  local spilling_lines = lines.gather(spills)
  local findings = lists.map(spilling_lines, function(line)
    local stored, loaded, cost = totals(line.instructions)
    local advice = traffic(stored, loaded) .. " " .. remedy(subject.kernel)
    return lines.finding(line, stored + loaded, cost, advice)
  end)
  if #findings > MOST_LINES then
    local note = "It spills on %d lines, of which the %d costliest are listed."
    table.insert(subject.notes, note:format(#findings, MOST_LINES))
  end
  return lists.least(findings, MOST_LINES, function(finding) return -finding.cost end)
end

---@type occlua.FindingKind
return { find = find, unit = "byte" }
