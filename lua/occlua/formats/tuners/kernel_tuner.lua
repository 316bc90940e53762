-- Kernel Tuner's cache files.
local cells = require "occlua.formats.tuners.cells"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local kernel_tuner = {}

local as_table = cells.as_table

local FROM_CACHE = { CompilationFailedConfig = "compile_error", RuntimeFailedConfig = "unlaunchable" }
local LONGEST_NAME = 256
local NO_TIME = 1e19 -- old caches give a failure 1e20

---@param document table
---@param path string
---@param order table<string, integer> of the keys in the file
---@return table[] rows
---@return string[] parameters
function kernel_tuner.read(document, path, order)
  local names, rows = options.value(path .. ": tune_params_keys", values.words, document.tune_params_keys), {}
  local entries, card = as_table(document.cache), values.word(document.device_name)
  card = card and card:sub(1, LONGEST_NAME)
  for _, key in
    ipairs(lists.least(maps.keys(entries), math.maxinteger, function(key) return order[key] or 0, 0 end))
  do
    local entry, row = as_table(entries[key]), {}
    entry.time = cells.number(entry.time) or entry.time
    local is_timed = type(entry.time) == "number" and entry.time < NO_TIME
    local failure = entry.__error__ or not is_timed and tostring(entry.time)
    for name, value in pairs(entry) do
      row[name] = not tostring(name):find "time$" and cells.number(value) or nil
    end
    for _, name in ipairs(names) do
      row[name] = entry[name] == nil and problem.raise("%s: the entry '%s' lacks the parameter %s", path, key, name)
        or cells.of(entry[name])
    end
    row.status = cells.MEASURED[entry.occlua_status] and entry.occlua_status
      or not failure and "ok"
      or FROM_CACHE[failure]
      or "crashed"
    row.time_us, row.registers, row.num_regs =
      not failure and 1e3 * entry.time or nil, row.registers or row.num_regs, nil
    row.card = card
    rows[#rows + 1] = failure ~= "InvalidConfig" and row or nil
  end
  return rows, lists.distinct(names)
end

---@param t occlua.Table
---@param names string[]
---@param emit fun(piece: string)
---@param about occlua.Tuning?
function kernel_tuner.write(t, names, emit, about)
  local vectors, kernel, original = {}, about and about.kernel, about and about.head or {}
  names = original.tune_params_keys or names -- Kernel Tuner insists on its own order
  for _, name in ipairs(names) do
    vectors[name] = t:distinct(name)
  end
  local head = {
    device_name = t[1].card or "",
    kernel_name = kernel or "",
    problem_size = original.problem_size,
    tune_params_keys = names,
    tune_params = vectors,
    objective = "time",
  }
  emit(json.encode(head, maps.keys(head)):sub(1, -2) .. ',\n"cache": {')
  for i, row in ipairs(t) do
    local entry, spelled = maps.pick(row, lists.concat(names, cells.WRITTEN)), {}
    for place, name in ipairs(names) do
      spelled[place] = type(row[name]) == "boolean" and (row[name] and "True" or "False") or tostring(row[name])
    end
    if row.status == "ok" and row.time_us then
      entry.time, entry.times = row.time_us / 1e3, { row.time_us / 1e3 }
    else -- older versions look for a failure in the time
      entry.time = row.status == "compile_error" and "CompilationFailedConfig" or "RuntimeFailedConfig"
      entry.__error__, entry.occlua_status = entry.time, row.status
    end
    entry.compile_time, entry.verification_time, entry.benchmark_time = 0, 0, 0
    emit((i > 1 and ",\n" or "\n") .. json.encode(table.concat(spelled, ",")) .. ": " .. json.encode(entry))
  end
  emit "}\n}"
end

return kernel_tuner
