-- How one kernel differs between two builds, and whether that is a regression. A figure that either build doesn't
-- record is never a difference.
local judge = require "occlua.inspect.judge"
local maps = require "occlua.base.maps"
local text = require "occlua.base.text"

local change = {}

---The figures that are compared.
change.FIGURES = {
  "registers", "static_smem", "barriers", "stack", "spill_stores", "spill_loads", "max_threads", "occupancy",
  "call_spills",
}

-- The figures that are stated for a kernel which only one build has.
local MAIN_FIGURES = { "registers", "spill_stores", "occupancy" }
local ROUNDING_ERROR = 1e-9

---A row of occ.diff.
---@class occlua.Change
---@field change "added"|"removed"|"changed"
---@field name string
---@field arch string?
---@field details string
---@field regression string?
---@field [string] any each of `change.FIGURES`, as in old_registers and new_registers

---@param kernel occlua.InspectRow
---@param figure string
---@return string
local function show(kernel, figure)
  if figure == "occupancy" then
    return text.percent(kernel.occupancy)
  end
  return tostring(kernel[figure])
end

---@param old occlua.InspectRow
---@param new occlua.InspectRow
---@param figure string
---@return number gain 0 unless both record the figure
local function gain_in(old, new, figure)
  if old[figure] and new[figure] then
    return new[figure] - old[figure]
  end
  return 0
end

---A log doesn't record launch bounds, so it is judged at the other side's.
---@param old occlua.InspectRow its occupancy may be replaced
---@param new occlua.InspectRow the same
---@param settings occlua.DiffSettings
local function judge_at_same_bound(old, new, settings)
  local old_needs_bound = old.from == "log" and new.max_threads
  local new_needs_bound = new.from == "log" and old.max_threads
  if not old_needs_bound and not new_needs_bound then
    return
  end
  local device = settings.device or judge.default_device(new.arch)
  if not device then
    return
  end
  local bound = old.max_threads or new.max_threads
  for _, kernel in ipairs { old, new } do
    local bounded = maps.merge(kernel, { max_threads = bound })
    kernel.occupancy = judge.kernel(device, bounded, settings.block, settings.dynamic_smem).occupancy
  end
end

---@param old occlua.InspectRow
---@param new occlua.InspectRow
---@param allowed integer bytes
---@return string? regression
local function spill_regression(old, new, allowed)
  local more_stores = gain_in(old, new, "spill_stores") + gain_in(old, new, "call_spills")
  if more_stores > allowed or gain_in(old, new, "spill_loads") > allowed then
    return "gains spills"
  end
  -- The stack stands in for spills whose size isn't known, as in a function that was compiled apart.
  local flags = new.flags or ""
  local is_all_counted = old.spill_stores and new.spill_stores and not flags:find(judge.STACK_IN_CALLS, 1, true)
  if is_all_counted or gain_in(old, new, "stack") <= allowed then
    return nil
  elseif flags:find "spills" then
    return "gains spills"
  end
  return "gains stack, where spills go"
end

---@param old occlua.InspectRow
---@param new occlua.InspectRow
---@param settings occlua.DiffSettings
---@return string? regression
local function regression_of(old, new, settings)
  local reasons = {}
  local lost_points = -100 * gain_in(old, new, "occupancy")
  if lost_points > (settings.max_occupancy_loss or 0) + ROUNDING_ERROR then
    table.insert(reasons, "loses occupancy")
  end
  local spill_reason = spill_regression(old, new, settings.max_spill_gain or 0)
  if spill_reason then
    table.insert(reasons, spill_reason)
  end
  if #reasons == 0 then
    return nil
  end
  return table.concat(reasons, ", ")
end

---@param old occlua.InspectRow
---@param new occlua.InspectRow
---@return string[] differences in words
local function differences_between(old, new)
  local differences = {}
  if old.name ~= new.name then
    table.insert(differences, "new parameters")
  end
  if old.arch ~= new.arch then
    table.insert(differences, ("arch %s → %s"):format(old.arch, new.arch))
  end
  for _, figure in ipairs(change.FIGURES) do
    if old[figure] and new[figure] and old[figure] ~= new[figure] then
      table.insert(differences, ("%s %s → %s"):format(figure, show(old, figure), show(new, figure)))
    end
  end
  return differences
end

---@param row occlua.Change
---@param prefix "old_"|"new_"
---@param kernel occlua.InspectRow
local function add_figures(row, prefix, kernel)
  for _, figure in ipairs(change.FIGURES) do
    row[prefix .. figure] = kernel[figure]
  end
end

---@param kind "added"|"removed"
---@param prefix "old_"|"new_"
---@param kernel occlua.InspectRow that only one build has
---@return occlua.Change
local function one_sided(kind, prefix, kernel)
  local details = {}
  for _, figure in ipairs(MAIN_FIGURES) do
    if kernel[figure] and kernel[figure] > 0 then
      table.insert(details, figure .. " " .. show(kernel, figure))
    end
  end
  local row = { change = kind, name = kernel.name, arch = kernel.arch, details = table.concat(details, ", ") }
  add_figures(row, prefix, kernel)
  return row
end

---@param old occlua.InspectRow? nil if the kernel was added
---@param new occlua.InspectRow? nil if it was removed
---@param settings occlua.DiffSettings
---@return occlua.Change? row nil if nothing changed
function change.between(old, new, settings)
  if not old then
    return one_sided("added", "new_", assert(new))
  elseif not new then
    return one_sided("removed", "old_", old)
  end
  judge_at_same_bound(old, new, settings)
  if (old.from == "log") ~= (new.from == "log") then
    -- Only a log counts the registers that a recursive function saves for its caller.
    old = maps.without(old, { "call_spills" }) --[[@as occlua.InspectRow]]
  end
  local differences = differences_between(old, new)
  if #differences == 0 then
    return nil
  end
  local row = {
    change = "changed",
    name = new.name,
    arch = new.arch,
    details = table.concat(differences, ", "),
    regression = regression_of(old, new, settings),
  }
  add_figures(row, "old_", old)
  add_figures(row, "new_", new)
  return row
end

return change
