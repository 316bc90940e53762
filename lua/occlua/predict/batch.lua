-- The calculator over a CSV file: its columns stay, and the results follow them.
local csv = require "occlua.native.csv"
local devices = require "occlua.devices"
local engine = require "occlua.native.engine"
local files = require "occlua.base.files"
local headings = require "occlua.predict.headings"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local numbers = require "occlua.table.numbers"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local sheet = require "occlua.table.sheet"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local batch = {}

local CHECKS = maps.merge(vocabulary.checks, { max_threads = values.count })
local LONGEST_CELL = 4096 -- of a column that is read; a device may be a path

---A cell without the marks that a spreadsheet's number format adds.
---@param cell string
---@param unit integer? bytes, where that is more than one
---@param delimiter string
---@return string|number
local function plain(cell, unit, delimiter)
  cell = numbers.with_blanks(cell):gsub("%s*%%$", "")
  cell = cell:gsub("^%((%d+), *(%d+), *(%d+)%)$", "%1x%2x%3") -- a shape, as Nsight Compute writes it
  local groups = cell:match "^[1-9]%d?%d?([,. '].*)$"
  local is_decimal = unit or delimiter ~= ";" and cell:find "^%d+%.%d+$"
  if groups and not is_decimal and groups:gsub("[,. ']%d%d%d", ""):gsub("^[,.]00?$", "") == "" then
    cell = cell:gsub("[,.]00?$", ""):gsub("%D", "")
  end
  cell = cell:gsub("^(%d+),(%d)", "%1.%2")
  local number = not cell:find "[xX]" and tonumber(cell)
  return number and number * (unit or 1) or cell
end

---@param units table<string, integer>
---@param delimiter string
---@return fun(key: string, cell: string): any, string?
local function cell_reader(units, delimiter)
  local known = maps.memo(function() return {} end)
  return function(key, cell)
    local value, wrong = known[key][cell], nil
    if value == nil and cell == "" then
      wrong = "it is empty, and there is no default for it"
    elseif #cell > LONGEST_CELL then
      wrong = ("it is past the limit of %d characters"):format(LONGEST_CELL)
    elseif value == nil and key == "device" then
      value, wrong = problem.try(devices.engine, cell, true)
    elseif value == nil then
      value, wrong =
        CHECKS[key](key == "carveout" and cell:lower() == "default" and -1 or plain(cell, units[key], delimiter))
      if wrong and units[key] and cell:find "^%d+[.,]%d+$" then
        wrong = cell .. " in this unit is no whole number of bytes, so it was rounded; save the column in bytes"
      end
    end
    known[key][cell] = value
    return value, wrong
  end
end

---@param path string "-" is standard input
---@param given occlua.Launch? values for what the file leaves out
---@return string header a line of CSV
---@return string[] records in pieces
function batch.csv(path, given)
  local launch = vocabulary.with_kernel(options.read("occ.batch", vocabulary.checks, given))
  local opened = sheet.open(path, files.read_text(options.value("occ.batch", values.word, path)), headings.meaning)
  local fields, units = headings.fields(opened), {}
  if not (fields.block or launch.block) then
    problem.raise(
      "%s: no column is called block (there are: %s); add one, or give --block",
      path,
      table.concat(opened.names, ", ")
    )
  end
  local layout = { width = #opened.names, fields = fields, launch = launch, scaled = units }
  if launch.device ~= nil or not fields.device then
    layout.engine = problem.within(
      fields.device and "device" or path .. " has no device column",
      devices.engine,
      launch.device,
      fields.cluster or launch.cluster
    )
  end
  for _, key in ipairs { "static_smem", "dynamic_smem" } do
    local unit = fields[key] and headings.unit(opened.names[fields[key]])
    units[key] = unit ~= 1 and unit or nil
  end
  local records, wrong, row, field =
    csv.batch(opened.text, opened.delimiter, opened.row, layout, cell_reader(units, opened.delimiter))
  if not records then
    sheet.refuse(opened, wrong, row, field)
  end
  local names = sheet.unique(lists.concat(opened.names, engine.columns))
  return require("occlua.table").of_rows({}, names):format "csv", records
end

---The rows of a CSV file of launches, with their occupancy.
---@param path string
---@param given occlua.Launch?
---@return occlua.Table
function batch.table(path, given)
  local header, records = batch.csv(path, given)
  local names = csv.sample(header, ",", 0, 1)[1]
  return (
    require("occlua.formats.load").sheet {
      path = path,
      text = header .. table.concat(records),
      delimiter = ",",
      row = 1,
      names = lists.concat(names),
    }
  )
end

return batch
