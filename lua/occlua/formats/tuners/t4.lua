-- Tuning results in the T4 format.
local cells = require "occlua.formats.tuners.cells"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local t4 = {}

local as_table = cells.as_table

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

---@param document table
---@param path string
---@return table[] rows
---@return string[] parameters
function t4.read(document, path)
  if not lists.is_list(document.results) then
    problem.raise("%s: expected a list of results", path)
  end
  local rows, named, metadata = {}, {}, as_table(document.metadata)
  for i, result in ipairs(document.results) do
    local status = type(result) == "table"
        and type(result.configuration) == "table"
        and (FROM_T4[result.invalidity] or result.invalidity == "constraints")
      or problem.raise("%s: result %d has no configuration, or no known invalidity", path, i)
    local row = { status = status == "ok" and cells.number(result.correctness) == 0 and "wrong" or status }
    row.status = cells.MEASURED[result.occlua_status] and result.occlua_status or row.status
    for _, measurement in pairs(row.status == "ok" and as_table(result.measurements) or {}) do
      local name, value = as_table(measurement).name, cells.number(as_table(measurement).value)
      if type(name) == "string" and value then
        local scale = name == "time"
          and (
            MICROSECONDS[measurement.unit]
            or MICROSECONDS[metadata.timeunit or "ms"]
            or problem.raise("%s: unknown unit of time '%s'", path, metadata.timeunit)
          )
        row[scale and "time_us" or name] = value * (scale or 1)
      end
    end
    local listed = tables.map(as_table(as_table(result.times).runtimes), cells.number)
    local runtimes = values.list_of(values.amount)(listed)
    if row.status == "ok" and not row.time_us and runtimes and #runtimes > 0 then
      row.time_us = require("occlua.base.statistics").summarize(runtimes).median * (MICROSECONDS[metadata.timeunit] or 1e3)
    end
    for name, value in pairs(result.configuration) do
      row[tostring(name)], named[tostring(name)] = cells.of(value), true
    end
    rows[#rows + 1] = status ~= true and row or nil
  end
  return rows, maps.keys(named)
end

---@param t occlua.Table
---@param names string[]
---@param emit fun(piece: string)
function t4.write(t, names, emit)
  emit '{"schema_version": "1.0.0", "metadata": {"timeunit": "milliseconds"}, "results": ['
  for i, row in ipairs(t) do
    local milliseconds = row.time_us and row.time_us / 1e3
    local measurements = tables.map(
      cells.WRITTEN,
      function(name) return row[name] and { name = name, value = row[name], unit = "" } end
    )
    table.insert(measurements, 1, { name = "time", value = milliseconds or row.status, unit = "ms" })
    emit((i > 1 and ",\n" or "\n") .. json.encode {
      configuration = maps.pick(row, names),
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

return t4
