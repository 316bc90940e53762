-- Tuning results in the T4 format: an object with a list of `results`. Times are written in milliseconds.
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local statistics = require "occlua.base.statistics"
local statuses = require "occlua.results.statuses"
local tuners = require "occlua.formats.tuners"
local values = require "occlua.base.values"

---@class occlua.T4Format: occlua.TunerFormat
local format = { description = "a T4 file", rank = 2, help = "write the rows in the T4 format" }

-- By T4's `invalidity`, which has one more value: "constraints", for a configuration outside the space.
local STATUSES = {
  correct = "ok",
  correctness = "wrong",
  compile = "compile_error",
  runtime = "crashed",
  timeout = "timed_out",
}
local INVALIDITIES = {}
for invalidity, status in pairs(STATUSES) do
  INVALIDITIES[status] = invalidity
end

local MICROSECONDS = {
  s = 1e6,
  seconds = 1e6,
  ms = 1e3,
  milliseconds = 1e3,
  miliseconds = 1e3, -- as some files spell it
  us = 1,
  ["µs"] = 1,
  microseconds = 1,
  ns = 1e-3,
  nanoseconds = 1e-3,
}

---@class occlua.T4Result
---@field configuration table<string, any>
---@field invalidity string
---@field correctness any 0 or 1
---@field measurements any a list of objects with a `name`, a `value` and a `unit`
---@field times any an object, with a list of `runtimes`
---@field occlua_status any ours, where T4 has no word for it

---@param text string
---@return boolean
function format.recognises(text) return text:find "^%s*{" ~= nil and text:find '"results"%s*:%s*%[' ~= nil end

---@param result any
---@return boolean
local function is_result(result)
  if type(result) ~= "table" or type(result.configuration) ~= "table" then
    return false
  end
  return STATUSES[result.invalidity] ~= nil or result.invalidity == "constraints"
end

---@param result occlua.T4Result
---@return string
local function status_of(result)
  if statuses.is_measured(result.occlua_status) then
    return result.occlua_status
  elseif result.invalidity == "correct" and tonumber(result.correctness) == 0 then
    return "wrong"
  end
  return STATUSES[result.invalidity]
end

---@param result occlua.T4Result
---@param time_unit any the file's
---@return number? microseconds
local function median_runtime(result, time_unit)
  local runtimes = {}
  for _, runtime in ipairs(tuners.as_table(tuners.as_table(result.times).runtimes)) do
    if tonumber(runtime) then
      table.insert(runtimes, tonumber(runtime))
    end
  end
  if #runtimes == 0 or not lists.all(runtimes, values.amount) then
    return nil
  end
  return statistics.summarize(runtimes).median * (MICROSECONDS[time_unit] or MICROSECONDS.ms)
end

---@param result occlua.T4Result
---@param time_unit any the file's, for a time with no known unit of its own
---@param path string
---@return table<string, number> cells
local function measurements_of(result, time_unit, path)
  local cells = {}
  for _, item in pairs(tuners.as_table(result.measurements)) do
    local measurement = tuners.as_table(item)
    local value = tonumber(measurement.value)
    if value and measurement.name == "time" then
      local scale = MICROSECONDS[measurement.unit] or MICROSECONDS[time_unit]
      if not scale then
        problem.raise("%s: unknown unit of time '%s'", path, time_unit)
      end
      cells.time_us = value * scale
    elseif value and type(measurement.name) == "string" then
      cells[measurement.name] = value
    end
  end
  cells.time_us = cells.time_us or median_runtime(result, time_unit)
  return cells
end

---@param result occlua.T4Result
---@param time_unit any
---@param path string
---@return occlua.TableRow
local function row_of(result, time_unit, path)
  ---@type occlua.TableRow
  local row = { status = status_of(result) }
  if row.status == "ok" then
    row = maps.merge(row, measurements_of(result, time_unit, path))
  end
  for name, value in pairs(result.configuration) do
    row[tostring(name)] = tuners.as_cell(value)
  end
  return row
end

---@param path string for messages
---@param text string
---@return occlua.TunerFile
function format.read(path, text)
  local document = json.decode(tuners.without_non_finite(text), path)
  if not lists.is_list(document.results) then
    problem.raise("%s: expected a list of results", path)
  end
  local time_unit = tuners.as_table(document.metadata).timeunit or "ms"
  local rows, is_parameter = {}, {}
  for i, result in ipairs(document.results) do
    if not is_result(result) then
      problem.raise("%s: result %d has no configuration, or no known invalidity", path, i)
    end
    for name in pairs(result.configuration) do
      is_parameter[tostring(name)] = true
    end
    if result.invalidity ~= "constraints" then
      table.insert(rows, row_of(result, time_unit, path))
    end
  end
  local kernel = values.word(document.kernel_name)
  return { rows = rows, parameters = maps.keys(is_parameter), kernel = kernel }
end

---@param row occlua.TableRow
---@param parameters string[]
---@return occlua.T4Result
local function result_of(row, parameters)
  local milliseconds = row.time_us and row.time_us / MICROSECONDS.ms
  local measurements = { { name = "time", value = milliseconds or row.status, unit = "ms" } }
  for _, name in ipairs(tuners.COLUMNS) do
    if row[name] then
      table.insert(measurements, { name = name, value = row[name], unit = "" })
    end
  end
  local result = {
    configuration = maps.pick(row, parameters),
    times = { runtimes = { milliseconds } },
    invalidity = INVALIDITIES[row.status],
    correctness = row.status == "ok" and 1 or 0,
    measurements = measurements,
    objectives = { "time" },
  }
  if not result.invalidity then
    result.invalidity = "runtime"
    result.occlua_status = row.status
  end
  return result
end

---@param t occlua.Table
---@param parameters string[]
---@param emit occlua.Emit
function format.write(t, parameters, emit)
  emit '{"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": ['
  local before = "\n"
  for row in t:rows() do
    emit(before .. json.encode(result_of(row, parameters)))
    before = ",\n"
  end
  emit "\n]}\n"
end

return format
