-- Other tuners' results: T4 files and Kernel Tuner's cache, in and out.
local files = require "occlua.files"
local json = require "occlua.json"
local options = require "occlua.options"
local problem = require "occlua.problem"
local results = require "occlua.tune.results"
local tables = require "occlua.tables"
local values = require "occlua.values"

local foreign = {}

local FROM_T4 =
  { correct = "ok", correctness = "wrong", compile = "compile_error", runtime = "crashed", timeout = "timed_out" }
local TO_T4 = {
  ok = "correct",
  wrong = "correctness",
  compile_error = "compile",
  crashed = "runtime",
  unlaunchable = "runtime",
  timed_out = "timeout",
}
local FROM_CACHE = { CompilationFailedConfig = "compile_error", RuntimeFailedConfig = "unlaunchable" }
local MICROSECONDS = {
  s = 1e6,
  seconds = 1e6,
  ms = 1e3,
  milliseconds = 1e3,
  miliseconds = 1e3,
  us = 1,
  ["µs"] = 1,
  microseconds = 1,
  ns = 1e-3,
  nanoseconds = 1e-3,
}
local OWN_CELLS = { "registers", "spill_stores", "blocks_per_sm", "occupancy", "gflops", "gbps" }
local NO_TIME = 1e19 -- old caches give a failure 1e20

---@param value any
---@return table value or an empty one
local function as_table(value) return type(value) == "table" and value or {} end

---@param value any
---@return any cell
local function cell_of(value) return type(value) == "table" and json.encode(value) or value end

---@param document table
---@param path string
---@return table[] rows
---@return string[] parameters
local function read_t4(document, path)
  local rows, named, metadata = {}, {}, as_table(document.metadata)
  for i, result in ipairs(document.results) do
    local status = type(result) == "table"
        and type(result.configuration) == "table"
        and (FROM_T4[result.invalidity] or result.invalidity == "constraints")
      or problem.raise("%s: result %d has no configuration, or no known invalidity", path, i)
    local row = { status = status == "ok" and result.correctness == 0 and "wrong" or status }
    row.status = TO_T4[result.occlua_status] and result.occlua_status or row.status
    for _, measurement in pairs(row.status == "ok" and as_table(result.measurements) or {}) do
      local name, value = as_table(measurement).name, as_table(measurement).value
      if type(name) == "string" and math.type(value) then
        local scale = name == "time"
          and (
            MICROSECONDS[measurement.unit]
            or MICROSECONDS[metadata.timeunit or "ms"]
            or problem.raise("%s: unknown unit of time '%s'", path, metadata.timeunit)
          )
        row[scale and "time_us" or name] = value * (scale or 1)
      end
    end
    local runtimes = values.list_of(values.amount)(as_table(result.times).runtimes)
    if row.status == "ok" and not row.time_us and runtimes and #runtimes > 0 then
      row.time_us = require("occlua.statistics").summarize(runtimes).median * (MICROSECONDS[metadata.timeunit] or 1e3)
    end
    for name, value in pairs(result.configuration) do
      row[tostring(name)], named[tostring(name)] = cell_of(value), true
    end
    rows[#rows + 1] = status ~= true and row or nil
  end
  return rows, tables.keys(named)
end

---@param document table
---@param path string
---@param order table<string, integer> of the keys in the file
---@return table[] rows
---@return string[] parameters
local function read_cache(document, path, order)
  local names, rows = options.value(path .. ": tune_params_keys", values.words, document.tune_params_keys), {}
  local entries = as_table(document.cache)
  for _, key in
    ipairs(tables.least(tables.keys(entries), math.maxinteger, function(key) return order[key] or 0, 0 end))
  do
    local entry, row = as_table(entries[key]), {}
    entry.time = tonumber(entry.time or "") or entry.time
    local failure = entry.__error__ or not (math.type(entry.time) and entry.time < NO_TIME) and tostring(entry.time)
    for name, value in pairs(entry) do
      row[name] = math.type(value) and not tostring(name):find "time$" and value or nil
    end
    for _, name in ipairs(names) do
      row[name] = entry[name] == nil and problem.raise("%s: the entry '%s' lacks the parameter %s", path, key, name)
        or cell_of(entry[name])
    end
    row.status = TO_T4[entry.occlua_status] and entry.occlua_status
      or not failure and "ok"
      or FROM_CACHE[failure]
      or "crashed"
    row.time_us, row.registers, row.num_regs =
      not failure and 1e3 * entry.time or nil, row.registers or row.num_regs, nil
    row.card = values.word(document.device_name)
    rows[#rows + 1] = failure ~= "InvalidConfig" and row or nil
  end
  return rows, tables.keys(tables.positions(names))
end

---@param path string
---@param text string
---@return occlua.Table? rows nil if the text is neither
---@return occlua.Tuning?
function foreign.read(path, text)
  local is_cache = text:find('"tune_params_keys"', 1, true)
  if not text:find "^%s*{" or not (is_cache or text:find '"results"%s*:%s*%[') then
    return nil
  end
  -- Python writes these, and a run that was interrupted leaves its last two braces out.
  text = text:gsub("([:,[] ?)%-?Infinity%f[%W]", "%1null"):gsub("([:,[] ?)NaN%f[%W]", "%1null")
  local last = text:sub(-64):match "(%S)%s*$"
  if is_cache and (last == "," or last == "{") then
    text = text:match(last == "," and "^(.*)," or "^.*{") .. "}}"
  end
  local document, keys = problem.try(json.decode, text, path)
  if not document then -- a cache has a line for each entry, and the last may be cut short
    local whole = is_cache and text:match '^(.*}),%s*\n%s*"[^\n]*$'
    document, keys = json.decode(whole and whole .. "}}" or text, path)
    problem.warn("%s ends in the middle of an entry, which is left out", path)
  end
  local objective = as_table(document.objective)[1] or document.objective
  if is_cache and objective and objective ~= "time" then
    problem.note("%s was tuned for %s; its rows are ranked by time unless a replay has an objective", path, objective)
  end
  if not is_cache and not tables.is_list(document.results) then
    problem.raise("%s: expected a list of results", path)
  end
  local rows, names = (is_cache and read_cache or read_t4)(document, path, tables.positions(keys))
  local winners = require("occlua.store.read").mark_winners(rows, {})
  return results.table(rows, names),
    {
      parameters = names,
      sizes = {},
      winners = winners,
      kernel = values.word(document.kernel_name),
      head = is_cache and tables.pick(document, { "problem_size", "tune_params_keys" }) or nil,
    }
end

---@param t occlua.Table
---@param names string[]
---@param emit fun(piece: string)
local function write_t4(t, names, emit)
  emit '{"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": ['
  for i, row in ipairs(t) do
    local milliseconds = row.time_us and row.time_us / 1e3
    local measurements = tables.map(
      OWN_CELLS,
      function(name) return row[name] and { name = name, value = row[name], unit = "" } end
    )
    table.insert(measurements, 1, { name = "time", value = milliseconds or row.status, unit = "ms" })
    emit((i > 1 and ",\n" or "\n") .. json.encode {
      configuration = tables.pick(row, names),
      times = { runtimes = { milliseconds } },
      invalidity = TO_T4[row.status],
      correctness = row.status == "ok" and 1 or 0,
      measurements = measurements,
      objectives = { "time" },
      occlua_status = row.status == "unlaunchable" and row.status or nil,
    })
  end
  emit "\n]}\n"
end

---@param t occlua.Table
---@param names string[]
---@param emit fun(piece: string)
---@param about occlua.Tuning?
local function write_cache(t, names, emit, about)
  local lists, kernel, original = {}, about and about.kernel, about and about.head or {}
  names = original.tune_params_keys or names -- Kernel Tuner insists on its own order
  for _, name in ipairs(names) do
    lists[name] = t:distinct(name)
  end
  local head = {
    device_name = t[1].card or "",
    kernel_name = kernel or "",
    problem_size = original.problem_size,
    tune_params_keys = names,
    tune_params = lists,
    objective = "time",
  }
  emit(json.encode(head, tables.keys(head)):sub(1, -2) .. ',\n"cache": {')
  for i, row in ipairs(t) do
    local entry, spelled = tables.pick(row, tables.join(names, OWN_CELLS)), {}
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

---Writes results for other tuners and their dashboards.
---@param from string|occlua.Table a store, or anything else that occ.load reads
---@param path string
---@param format "t4"|"kernel_tuner"
function foreign.export(from, path, format)
  options.value("occ.export: format", values.one_of { "t4", "kernel_tuner" }, format)
  local t, about = from, nil
  if not require("occlua.table").is_table(from) then
    t, about = require("occlua.table.load").file(from --[[@as string]])
  end
  ---@cast t occlua.Table
  local cards = tables.positions(t.columns).card and t:distinct "card" or {}
  if #cards > 1 then
    problem.raise(
      "occ.export: such a file holds one card, and these rows are of %s; export t:where{ card = ... }",
      table.concat(cards, " and ")
    )
  end
  t = t:where(function(row) return TO_T4[row.status] end)
  if #t == 0 then
    problem.raise "occ.export: there is no measured row"
  end
  files.write(
    options.value("occ.export", values.word, path),
    function(emit) (format == "t4" and write_t4 or write_cache)(t, results.parameters(t), emit, about) end
  )
end

return foreign
