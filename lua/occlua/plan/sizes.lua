-- Which of a plan's parameters set the problem, and not how it is solved.
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local space = require "occlua.plan.space"

local sizes = {}

---@param plan occlua.Plan
---@param resolve fun(p: occlua.Parameters): occlua.Job
---@param p occlua.Parameters
---@return string
local function amount_of_work(plan, resolve, p)
  local largest = 0
  for _, buffer in ipairs(not (plan.flops or plan.bytes) and resolve(p).buffers or {}) do
    largest = math.max(largest, buffer.count)
  end
  return tostring(jobs.evaluate(plan.flops or plan.bytes or largest, p))
end

---Unless the plan states them, they are those that the reference leaves free and that change the flops, or
---else the bytes, or else the largest buffer.
---@param plan occlua.Plan
---@param whole occlua.Space
---@param resolve (fun(p: occlua.Parameters): occlua.Job)?
---@return string[]
function sizes.find(plan, whole, resolve)
  for _, name in ipairs(plan.sizes or {}) do
    if not lists.positions(whole.names)[name] then
      problem.raise("sizes: '%s' is no parameter of the plan", name)
    end
  end
  local first = resolve and not plan.sizes and whole:shuffled(require("occlua.base.random").new(1))()
  if not first or not resolve then
    return plan.sizes or {}
  end
  local reference, p = type(plan.check) == "table" and plan.check.reference or {}, whole:at(first)
  local found = {}
  for i, name in ipairs(whole.names) do
    local others = reference[name] == nil and not space.special[name] and whole.lists[i] or {}
    for _, value in ipairs(table.move(others, 1, 8, 1, {})) do
      local changed = maps.merge(p, { [name] = value })
      if found[#found] ~= name and (not whole.where or whole.where(maps.merge(changed)))
        and amount_of_work(plan, resolve, changed) ~= amount_of_work(plan, resolve, p) then
        found[#found + 1] = name
      end
    end
  end
  if #found > 0 then
    problem.note(
      "taking %s for the problem's size, so each value gets its own winner; the plan can say otherwise with sizes = {}",
      table.concat(found, " and ")
    )
  end
  return found
end

return sizes
