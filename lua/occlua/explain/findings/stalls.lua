-- The lines at which warps were found waiting on a GPU. A warp waits at the instruction that needs a value, and not at
-- the load that fetches it, so the advice names the load's line too.
local flow = require "occlua.explain.flow"
local lines = require "occlua.explain.lines"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local samples = require "occlua.explain.samples"
local text = require "occlua.base.text"
local waits = require "occlua.explain.waits"

local LEAST_SHARE, MOST_LINES = 0.05, 5
local FEWEST_SAMPLES = 200 -- with fewer, a share of 5% is mostly chance
local SLOW_LOADS = { "^LD[GL]", "^LD%.", "^ATOMG" }

---@param instruction occlua.Instruction
---@return boolean
local function is_slow_load(instruction) return text.matches_any(instruction.opcode, SLOW_LOADS) end

---@param subject occlua.Subject
---@param line occlua.SourceLine
---@return string sentence empty unless the longest wait is for a load on another line
local function where_loaded(subject, line)
  local longest = lists.least(line.instructions, 1, function(instruction)
    return -(samples.at(subject, instruction).long_scoreboard or 0)
  end)[1]
  local loads = lists.filter(flow.inputs(longest), is_slow_load)
  local places = lines.gather(loads)
  if #places ~= 1 or not places[1].source or lines.is_same(places[1], line) then
    return ""
  elseif places[1].source == line.source then
    return (" It is loaded on line %d."):format(places[1].line)
  end
  return (" It is loaded at %s:%d."):format(places[1].source.path, places[1].line)
end

---@param subject occlua.Subject
---@param line occlua.SourceLine
---@param tally occlua.Tally the line's
---@param share number of the kernel's samples
---@return occlua.Finding
local function finding_for(subject, line, tally, share)
  local wait = waits.meaning(tally.reason --[[@as string]])
  local advice = ("Warps wait here mostly for %s (%s)."):format(wait.cause, tally.reason)
  if tally.reason == "long_scoreboard" then
    advice = advice .. where_loaded(subject, line)
  end
  local percent = math.floor(100 * share + 0.5)
  local finding = lines.finding(line, percent, share * subject.work, advice .. " " .. wait.advice)
  return maps.merge(finding, { measure = percent .. "% of the warps' time" })
end

---@param subject occlua.Subject
---@return occlua.Finding[]
local function find(subject)
  if not subject.profile or not next(subject.profile.samples) then
    return {}
  end
  local all = waits.of_kernel(subject).all
  if all < FEWEST_SAMPLES then
    table.insert(subject.notes, ("Its %d samples are too few to say where warps wait."):format(all))
    return {}
  end
  local findings, placed = {}, 0
  for _, line in ipairs(samples.by_line(subject)) do
    local tally = line.tally
    placed = placed + tally.all
    if tally.stalled >= LEAST_SHARE * all then
      table.insert(findings, finding_for(subject, line, tally, tally.stalled / all))
    end
  end
  if all - placed >= LEAST_SHARE * all then
    local note = "%s of its samples couldn't be given a line."
    table.insert(subject.notes, note:format(text.percent(1 - placed / all)))
  end
  return lists.least(findings, MOST_LINES, function(finding) return -finding.cost end)
end

---@type occlua.FindingKind
return { find = find, unit = "percent", units = "percent" }
