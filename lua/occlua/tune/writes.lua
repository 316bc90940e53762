-- Judges where a configuration's first run wrote: outside its buffers, or into one that is only an input. A change
-- that a sound plan may mean is a warning; any other makes the row wrong.
local binary = require "occlua.native.binary"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"

local writes = {}

---@param origin occlua.Origin
---@param place integer of a buffer
---@return string as "argument 2", or "argument 2 of step 1"
function writes.label(origin, place) return origin.labels[place] or ("buffer " .. place) end

---@param trial occlua.Trial
---@param stray occlua.StrayWrite
---@return string
function writes.stray(trial, stray) return ("%s: %s"):format(writes.label(trial.origin, stray.buffer), stray.words) end

---@class occlua.InputWrite
---@field place integer
---@field why string that it shouldn't have changed
---@field is_wrong boolean

---@param measurement occlua.Measurement
---@param place integer of a buffer that the run changed
---@param reference_changed table<integer, true>? the buffers that the reference did
---@return occlua.InputWrite?
local function judge(measurement, place, reference_changed)
  local comparison = measurement.trial.comparison or { outputs = {}, counterparts = {} }
  local function is_it(output) return output.buffer == place end
  if lists.any(comparison.outputs, is_it) or lists.contains(comparison.scratch or {}, place) then
    return nil
  end
  local counterpart = comparison.counterparts[place]
  local reference_leaves_it = counterpart ~= nil and reference_changed ~= nil and not reference_changed[counterpart]
  local names_its_scratch = comparison.scratch ~= nil
  if measurement.is_constant[place] then
    return { place = place, why = "the kernel takes it as const", is_wrong = reference_leaves_it or names_its_scratch }
  elseif reference_leaves_it then
    return { place = place, why = "the reference leaves it alone", is_wrong = names_its_scratch }
  elseif names_its_scratch and not comparison.reference then
    return { place = place, why = "it is neither an output nor scratch", is_wrong = true }
  end
end

---@param measurement occlua.Measurement
---@param changed table<integer, true> the buffers that its run changed
---@param reference_changed table<integer, true>?
---@return occlua.InputWrite[] writes to those that it shouldn't have
function writes.to_inputs(measurement, changed, reference_changed)
  local all = {}
  for place in ipairs(measurement.runnable.buffers) do
    local write = changed[place] and judge(measurement, place, reference_changed)
    if write then
      table.insert(all, write)
    end
  end
  return all
end

---A variable has no type to compare it by, unless the plan gives it a recipe.
---@param measurement occlua.Measurement
---@param run occlua.FirstRun
---@param reference occlua.FirstRun?
---@return string[] warnings of variables that the run left otherwise than the reference did, and that aren't checked
function writes.to_variables(measurement, run, reference)
  if not reference then
    return {}
  end
  local comparison, warnings = measurement.trial.comparison --[[@as occlua.Comparison]], {}
  for _, symbol in ipairs(maps.keys(reference.variables)) do
    local filling = measurement.runnable.bound.symbols[symbol] or {}
    local function is_its(output) return output.is_variable and output.buffer == filling.buffer end
    local is_named = lists.any(comparison.outputs, is_its) or lists.contains(comparison.scratch or {}, filling.buffer)
    local differs = run.variables[symbol] ~= reference.variables[symbol]
    if differs and measurement.runnable.variables[symbol] and not is_named then
      local words = "the variable %s differs from the reference's, and isn't checked; "
        .. "give it a recipe in symbols, and name that in the check's outputs or scratch"
      table.insert(warnings, words:format(binary.demangle(symbol)))
    end
  end
  return warnings
end

---@param trial occlua.Trial
---@param write occlua.InputWrite
---@param change { count: integer, first: integer }
---@return string
function writes.describe(trial, write, change)
  local words = ("%s was changed, although %s: %d of its elements, the first at offset %d"):format(
    writes.label(trial.origin, write.place),
    write.why,
    change.count,
    change.first
  )
  if not write.is_wrong and trial.comparison then
    return words .. "; if that is meant, name it in the check's scratch"
  end
  return words
end

return writes
