-- Kernel Tuner's cache files: an object whose last member, `cache`, has an entry for each configuration, one to a line.
-- Times are in milliseconds.
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local statuses = require "occlua.results.statuses"
local tuners = require "occlua.formats.tuners"
local values = require "occlua.base.values"

---@class occlua.KernelTunerFormat: occlua.TunerFormat
local format = { description = "a Kernel Tuner cache", rank = 3, help = "write the rows as a Kernel Tuner cache" }

---@alias occlua.CacheEntry table<string, any> a configuration's parameters, its `time` and its other measurements

local STATUSES = { CompilationFailedConfig = "compile_error", RuntimeFailedConfig = "unlaunchable" }
local OUTSIDE_SPACE = "InvalidConfig"
local NO_TIME = 1e19 -- old caches give a failure 1e20
local LONGEST_CARD = 256

---@param text string
---@return boolean
function format.recognises(text)
  return text:find "^%s*{" ~= nil and text:find('"tune_params_keys"', 1, true) ~= nil
end

---@param text string
---@return string text with the last two braces, which a run that was interrupted leaves out
local function closed(text)
  local last = text:sub(-64):match "(%S)%s*$"
  if last == "," then
    return text:match "^(.*)," .. "}}"
  elseif last == "{" then
    return text:match "^.*{" .. "}}"
  end
  return text
end

---Reads the JSON, also that of a run that was interrupted.
---@param path string
---@param text string
---@return table<string, any> document
---@return string[] keys in the file's order
local function decode(path, text)
  text = closed(tuners.without_non_finite(text))
  local document, keys = problem.try(json.decode, text, path)
  if document then
    return document, keys
  end
  local whole_entries = text:match '^(.*}),%s*\n%s*"[^\n]*$'
  if whole_entries then
    text = whole_entries .. "}}"
  end
  document, keys = json.decode(text, path) -- which raises any other fault
  problem.warn("%s ends in the middle of an entry, which is left out", path)
  return document, keys
end

---@param path string
---@param document table<string, any>
local function note_objective(path, document)
  local objective = tuners.as_table(document.objective)[1] or document.objective
  if objective and objective ~= "time" then
    problem.note("%s was tuned for %s; its rows are ranked by time unless a replay has an objective", path, objective)
  end
end

---@param entry occlua.CacheEntry
---@return any failure what the entry has in place of a time; nil if it has one
local function failure_of(entry)
  local time = tonumber(entry.time)
  if entry.__error__ then
    return entry.__error__
  elseif time and time < NO_TIME then
    return nil
  end
  return tostring(entry.time)
end

---@param entry occlua.CacheEntry
---@param failure any
---@return string
local function status_of(entry, failure)
  if statuses.is_measured(entry.occlua_status) then
    return entry.occlua_status
  elseif not failure then
    return "ok"
  end
  return STATUSES[failure] or "crashed"
end

---@param entry occlua.CacheEntry
---@param parameters string[]
---@param card string?
---@return occlua.TableRow
local function row_of(entry, parameters, card)
  local row = {}
  for name, value in pairs(entry) do
    if not tostring(name):find "time$" then -- such as compile_time
      row[name] = tonumber(value)
    end
  end
  for _, name in ipairs(parameters) do
    row[name] = tuners.as_cell(entry[name])
  end
  local failure = failure_of(entry)
  row.status = status_of(entry, failure)
  if failure then
    row.time_us = nil
  else
    row.time_us = 1e3 * tonumber(entry.time)
  end
  row.registers = row.registers or row.num_regs
  row.num_regs = nil
  row.card = card
  return row
end

---@param path string for messages
---@param text string
---@return occlua.TunerFile
function format.read(path, text)
  local document, keys = decode(path, text)
  note_objective(path, document)
  local parameters = options.value(path .. ": tune_params_keys", values.words, document.tune_params_keys)
  local device_name = values.word(document.device_name)
  local card = device_name and device_name:sub(1, LONGEST_CARD)

  local entries = tuners.as_table(document.cache)
  local place_in_file = lists.positions(keys)
  local rows = {}
  for _, key in ipairs(lists.sorted_by(maps.keys(entries), function(key) return place_in_file[key] or 0 end)) do
    local entry = tuners.as_table(entries[key])
    for _, name in ipairs(parameters) do
      if entry[name] == nil then
        problem.raise("%s: the entry '%s' lacks the parameter %s", path, key, name)
      end
    end
    if failure_of(entry) ~= OUTSIDE_SPACE then
      table.insert(rows, row_of(entry, parameters, card))
    end
  end

  local kernel = values.word(document.kernel_name)
  local head = maps.pick(document, { "problem_size", "tune_params_keys" })
  return { rows = rows, parameters = lists.distinct(parameters), kernel = kernel, head = head }
end

---@param row occlua.TableRow
---@param parameters string[]
---@return string key the values as Python spells them, with commas between
local function key_of(row, parameters)
  local function spell(name)
    if type(row[name]) == "boolean" then
      return row[name] and "True" or "False"
    end
    return tostring(row[name])
  end
  return table.concat(lists.map(parameters, spell), ",")
end

---@param row occlua.TableRow
---@param parameters string[]
---@return occlua.CacheEntry
local function entry_of(row, parameters)
  local entry = maps.pick(row, lists.concat(parameters, tuners.COLUMNS))
  if row.status == "ok" and row.time_us then
    entry.time = row.time_us / 1e3
    entry.times = { entry.time }
  else
    entry.__error__ = row.status == "compile_error" and "CompilationFailedConfig" or "RuntimeFailedConfig"
    entry.time = entry.__error__ -- where older versions look for it
    entry.occlua_status = row.status
  end
  entry.compile_time = 0
  entry.verification_time = 0
  entry.benchmark_time = 0
  return entry
end

---@param t occlua.Table
---@param parameters string[]
---@param emit occlua.Emit
---@param summary occlua.Tuning? of the file that the rows are from
function format.write(t, parameters, emit, summary)
  local original = summary and summary.head or {}
  parameters = original.tune_params_keys or parameters -- Kernel Tuner insists on its own order
  local space = {}
  for _, name in ipairs(parameters) do
    space[name] = t:distinct(name)
  end
  local head = json.encode {
    device_name = t[1].card or "",
    kernel_name = summary and summary.kernel or "",
    problem_size = original.problem_size,
    tune_params_keys = parameters,
    tune_params = space,
    objective = "time",
  }
  emit(head:sub(1, -2) .. ',\n"cache": {') -- in place of the head's closing brace
  local before = "\n"
  for row in t:rows() do
    emit(before .. json.encode(key_of(row, parameters)) .. ": " .. json.encode(entry_of(row, parameters)))
    before = ",\n"
  end
  emit "}\n}"
end

return format
