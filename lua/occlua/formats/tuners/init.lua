-- What the formats of other tuners share. Their files are written by Python, and any part may be missing or of
-- another type than expected.
local columns = require "occlua.results.columns"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"

local tuners = {}

---What is read from another tuner's file.
---@class occlua.TunerFile
---@field rows occlua.TableRow[] each with its parameters and a `status`, and if that is "ok", a `time_us`
---@field parameters string[] sorted
---@field kernel string?
---@field head table<string, any>? what the format needs in order to write such a file again

---The columns that are written besides the parameters and the time. Rates come last.
---@type string[]
tuners.COLUMNS = lists.sorted_by(columns.names "exported", function(name)
  local is_rate = (columns.unit_of(name) or ""):find "/s$"
  return is_rate and 2 or 1
end)

---@param text string JSON as Python writes it
---@return string text with null for NaN and the infinities
function tuners.without_non_finite(text)
  text = text:gsub("([:,[] ?)%-?Infinity%f[%W]", "%1null")
  text = text:gsub("([:,[] ?)NaN%f[%W]", "%1null")
  return text
end

---@param value any
---@return table value or else an empty table
function tuners.as_table(value)
  if type(value) == "table" then
    return value
  end
  return {}
end

---@param value any of a parameter
---@return occlua.Cell cell a list or an object as its JSON
function tuners.as_cell(value)
  if type(value) == "table" then
    return json.encode(value)
  end
  return value
end

return tuners
