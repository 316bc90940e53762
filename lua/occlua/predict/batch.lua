-- The calculator over a CSV file: its columns stay, and the results follow them.
local csv = require "occlua.native.csv"
local devices = require "occlua.devices"
local engine = require "occlua.native.engine"
local files = require "occlua.files"
local options = require "occlua.options"
local problem = require "occlua.problem"
local sheet = require "occlua.table.sheet"
local tables = require "occlua.tables"
local values = require "occlua.values"
local vocabulary = require "occlua.predict.vocabulary"

local batch = {}

-- Headings without their case, punctuation and unit.
local SPELLINGS = {
  device = { "device", "gpu", "cc", "computecapability", "capability", "arch" },
  block = { "block", "blocksize", "blockdim", "threads", "threadsperblock" },
  grid = { "grid", "gridsize", "griddim" },
  cluster = { "cluster", "clustersize" },
  registers = { "registers", "regs", "registersperthread", "regsperthread" },
  static_smem = { "staticsmem", "staticshared", "staticsharedmemory", "staticsharedmemoryperblock" },
  dynamic_smem = {
    "dynamicsmem",
    "dynamicshared",
    "dynamicsharedmemory",
    "dynamicsharedmemoryperblock",
    "dynsmem",
    "smem",
    "sharedmemory",
    "sharedmemoryperblock",
  },
  barriers = { "barriers", "namedbarriers", "barriersperblock" },
  carveout = { "carveout" },
  max_threads = { "maxthreads" },
}
local CHECKS = tables.merge(vocabulary.checks, { max_threads = values.count })

---@type table<string, { key: string, rank: integer }>
local MEANINGS = {}
for key, spellings in pairs(SPELLINGS) do
  for rank, spelling in ipairs(spellings) do
    MEANINGS[spelling] = { key = key, rank = rank }
  end
end

---@param heading string
---@return string stem
---@return boolean in_kib
local function read_heading(heading)
  local words = heading:lower():gsub("/", " per "):gsub("%W+", " ") .. " "
  local stem = words:gsub(" bytes ", " "):gsub(" ki?b ", " "):gsub(" percent ", " "):gsub(" b $", "")
  return (stem:gsub(" ", "")), words:find " ki?b " ~= nil
end

---@param heading string
---@return { key: string, rank: integer }?
local function meaning_of(heading)
  return MEANINGS[read_heading(heading)] or MEANINGS[read_heading((heading:gsub("%b()", "")))]
end

---@param opened occlua.Sheet
---@return table<string, integer> fields where each key is
local function find_fields(opened)
  local fields, ranks = {}, {}
  for i, name in ipairs(opened.names) do
    local meaning = meaning_of(name)
    local twin = meaning_of((name:gsub("_2$", "")))
    if twin and fields[twin.key] and ranks[twin.key] == twin.rank then
      problem.raise("%s: columns %d and %d both give %s", opened.path, fields[twin.key], i, twin.key)
    elseif meaning and meaning.rank < (ranks[meaning.key] or math.huge) then
      fields[meaning.key], ranks[meaning.key] = i, meaning.rank
    end
  end
  local used, results =
    tables.positions(tables.map(tables.keys(fields), function(key) return fields[key] end)),
    tables.positions(engine.columns)
  for i, name in ipairs(opened.names) do
    local stem = read_heading(name)
    local like = require("occlua.suggest").nearest(stem, tables.keys(MEANINGS))[1]
    local near = meaning_of(name) or like and 2 * #stem > #like and MEANINGS[like]
    if near and not used[i] and not results[name] and #stem > 3 and (meaning_of(name) or not fields[near.key]) then
      problem.warn("%s: column %d (%s) is kept, but isn't read as %s", opened.path, i, name, near.key)
    end
  end
  return fields
end

---A cell without the marks that a spreadsheet's number format adds.
---@param cell string
---@param in_kib boolean
---@param delimiter string
---@return string|number
local function plain(cell, in_kib, delimiter)
  cell = cell:gsub("\u{a0}", " "):gsub("\u{202f}", " "):gsub("%s*%%$", "")
  local groups = cell:match "^[1-9]%d?%d?([,. '].*)$"
  local is_decimal = in_kib or delimiter ~= ";" and cell:find "^%d+%.%d+$"
  if groups and not is_decimal and groups:gsub("[,. ']%d%d%d", ""):gsub("^[,.]00?$", "") == "" then
    cell = cell:gsub("[,.]00?$", ""):gsub("%D", "")
  end
  cell = cell:gsub("^(%d+),(%d)", "%1.%2")
  local number = not cell:find "[xX]" and tonumber(cell)
  return number and number * (in_kib and 1024 or 1) or cell
end

---@param kib table<string, boolean>
---@param delimiter string
---@return fun(key: string, cell: string): any, string?
local function cell_reader(kib, delimiter)
  local known = {}
  for key in pairs(SPELLINGS) do
    known[key] = {}
  end
  return function(key, cell)
    local value, wrong = known[key][cell], nil
    if value == nil and cell == "" then
      wrong = "it is empty, and there is no default for it"
    elseif value == nil and key == "device" then
      value, wrong = problem.try(devices.engine, cell, true)
    elseif value == nil then
      value, wrong =
        CHECKS[key](key == "carveout" and cell:lower() == "default" and -1 or plain(cell, kib[key], delimiter))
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
  local opened = sheet.open(path, files.read_text(options.value("occ.batch", values.word, path)), meaning_of)
  local fields, kib = find_fields(opened), {}
  if not (fields.block or launch.block) then
    problem.raise(
      "%s: no column is called block (there are: %s); add one, or give --block",
      path,
      table.concat(opened.names, ", ")
    )
  end
  local layout = { width = #opened.names, fields = fields, launch = launch, scaled = kib }
  if launch.device ~= nil or not fields.device then
    layout.engine = problem.within(
      fields.device and "device" or path .. " has no device column",
      devices.engine,
      launch.device,
      fields.cluster or launch.cluster
    )
  end
  for _, key in ipairs { "static_smem", "dynamic_smem" } do
    kib[key] = fields[key] and select(2, read_heading(opened.names[fields[key]]))
  end
  local records, wrong, row, field =
    csv.batch(opened.text, opened.delimiter, opened.row, layout, cell_reader(kib, opened.delimiter))
  if not records then
    sheet.refuse(opened, wrong, row, field)
  end
  local names = sheet.unique(tables.join(opened.names, engine.columns))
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
    require("occlua.table.load").sheet {
      path = path,
      text = header .. table.concat(records),
      delimiter = ",",
      row = 1,
      names = tables.join(names),
    }
  )
end

return batch
