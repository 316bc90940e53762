-- The settings of the compiler that can be tuned. An entry here is all that a knob takes: it becomes a key of
-- occ.compile and of a plan, a parameter, a part of the cache's and the store's keys, and a row of docs/columns.md.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local values = require "occlua.base.values"

local knobs = {}

---@class occlua.Knob
---@field name string
---@field meaning string for the docs
---@field check occlua.Check
---@field as_written integer? the value that stands for no setting at all, if there is one
---@field flag string? for both NVRTC and nvcc, with %d for the value; it comes after the user's own flags
---@field paste (fun(value: integer, row: table): string)? what the user writes to get the same code, if not the flag

---@type occlua.Knob[]
knobs.list = {
  {
    name = "max_registers",
    meaning = "The most registers that a thread may have, up to 255. 0 sets no cap.",
    check = values.integer(0, 255),
    as_written = 0,
    flag = "-maxrregcount=%d",
  },
  {
    name = "min_blocks",
    meaning = "Compiles as if the kernel's `__launch_bounds__` asked for so many blocks per SM. 0 leaves it as written.",
    check = values.integer(0, 1024),
    as_written = 0,
    -- No flag does this, so compile/wrapper.lua redefines the macro.
    paste = function(value, row) return ("__launch_bounds__(%d, %d)"):format(row.max_threads, value) end,
  },
  {
    name = "register_usage",
    meaning = "How freely ptxas spends registers on speed, from 0 to 10. Its own choice is 5.",
    check = values.integer(0, 10),
    flag = "-Xptxas=--register-usage-level=%d",
  },
  {
    name = "ptxas_level",
    meaning = "How hard ptxas optimizes, from 0 to 3. Its own choice is 3.",
    check = values.integer(0, 3),
    flag = "-Xptxas=-O%d",
  },
}

---@type string[]
knobs.names = lists.map(knobs.list, function(knob) return knob.name end)
---@type table<string, occlua.Knob>
knobs.by_name = {}
---@type occlua.Checks
knobs.checks = {}
for _, knob in ipairs(knobs.list) do
  knobs.by_name[knob.name] = knob
  knobs.checks[knob.name] = knob.check
end

---@alias occlua.KnobSettings table<string, integer> by name; a knob that is left as written isn't among them

---@param settings occlua.KnobSettings
---@param overrides table options or parameters, of which only the knobs count
---@return occlua.KnobSettings
function knobs.override(settings, overrides)
  local result = {}
  for _, knob in ipairs(knobs.list) do
    local value = overrides[knob.name] or settings[knob.name]
    if value ~= knob.as_written then
      result[knob.name] = value
    end
  end
  return result
end

---@param parameters table
---@return table parameters a copy, with every knob left as the kernel is written
function knobs.reset(parameters)
  local result = maps.copy(parameters)
  for _, knob in ipairs(knobs.list) do
    result[knob.name] = knob.as_written
  end
  return result
end

---@param settings occlua.KnobSettings
---@return string[] flags for the compiler
function knobs.flags(settings)
  local set = lists.filter(knobs.list, function(knob) return knob.flag and settings[knob.name] end)
  return lists.map(set, function(knob) return knob.flag:format(settings[knob.name]) end)
end

---The very form that was compiled, for the user to copy.
---@param name string of a knob
---@param row table a tuning run's, which has a value of it
---@return string
function knobs.paste(name, row)
  local knob = knobs.by_name[name]
  if knob.paste then
    return knob.paste(row[name], row)
  end
  return knob.flag:format(row[name])
end

return knobs
