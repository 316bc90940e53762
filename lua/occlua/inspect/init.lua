-- occ.inspect: every kernel of what the user built, with its resources and its occupancy.
local Table = require "occlua.table"
local archs = require "occlua.code.archs"
local devices = require "occlua.devices"
local inputs = require "occlua.inspect.inputs"
local judge = require "occlua.inspect.judge"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local selection = require "occlua.inspect.selection"
local stored = require "occlua.table.stored"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local inspect = {}

---@class occlua.InspectOptions: occlua.CompileOptions
---@field arch any one architecture or a list; sm_90 takes sm_90a too
---@field device occlua.DeviceRef? keeps the code that this device would run, and predicts for it
---@field kernel string? text that the name or symbol holds, a glob, or a Lua pattern
---@field block occlua.Shape?
---@field dynamic_smem integer|string|nil

inspect.COMPILE_KEYS = lists.concat(requests.BUILD_KEYS, { "max_registers" })

inspect.checks = maps.merge(maps.pick(requests.checks, inspect.COMPILE_KEYS), {
  arch = function(value) return problem.try(tables.map, lists.is_list(value) and value or { value }, archs.of) end,
  device = function(value) return problem.try(devices.resolve, value) end,
  kernel = values.word,
  block = values.shape,
  dynamic_smem = values.size,
})

---@param list string[] names
---@return fun(name: string): string shorten that keeps the parameters of overloads
local function shortener(list)
  local meanings = {}
  for row = 1, #list do
    local name = list[row]
    if #name <= names.WIDTH then
      local short = names.brief(name)
      meanings[short] = (meanings[short] == nil or meanings[short] == name) and name
    end
  end
  return function(name)
    local short = names.brief(name)
    return meanings[short] == false and #name <= names.WIDTH and name or short
  end
end

---@param given table checked options
---@return occlua.InputOptions
local function input_options(given)
  local wanted = given.arch or given.device and given.device.arch and { given.device.arch }
  local sms = not given.arch and wanted and archs.runnable(wanted[1]) or wanted and {}
  for _, arch in ipairs(given.arch or {}) do
    sms[archs.parts(arch)] = true
  end
  return { archs = wanted, sms = sms, compile = maps.pick(given, inspect.COMPILE_KEYS) }
end

---A row for each kernel and architecture, with its resources and occupancy.
---@param paths string|string[] binaries, sources, logs or saved results; "-" is standard input
---@param given occlua.InspectOptions?
---@return occlua.Table
function inspect.inspect(paths, given)
  local listed, checked =
    options.value("occ.inspect", values.words, paths), options.read("occ.inspect", inspect.checks, given)
  local columns = lists.concat(inputs.FACTS, judge.COLUMNS, { "file" })
  local vectors, count, reasons = { spilling = {} }, 0, {}
  for _, column in ipairs(columns) do
    vectors[column] = {}
  end
  for _, path in ipairs(listed) do
    local found = inputs.read(path, input_options(checked))
    local rows = selection.rows(found, checked)
    reasons[#reasons + 1] = #rows == 0
        and (path == "-" and "standard input" or path) .. " " .. selection.why_none(found, checked)
      or nil
    for column, to in pairs(vectors) do
      local from = found.lists[column]
      if count == 0 and from and #rows == found.count then
        vectors[column] = from
      elseif from or column == "file" then
        for i = 1, #rows do
          to[count + i] = not from and path or from[rows[i]]
        end
      end
    end
    count = count + #rows
  end
  if count == 0 then
    problem.raise("%s", #reasons > 0 and table.concat(reasons, "\n") or "occ.inspect: expected a file")
  end
  tables.map(reasons, function(reason) problem.note("%s", reason) end)
  judge.all(vectors, count, checked)
  vectors.spilling = nil
  local shown = lists.filter({
    "name",
    "arch",
    "registers",
    "static_smem",
    "stack",
    "spill_stores",
    "block",
    "occupancy",
    "limited_by",
    "flags",
    #listed > 1 and "file" or nil,
  }, function(column) return next(vectors[column]) end)
  return Table.new(
    stored.of_columns(vectors, count),
    columns,
    { columns = shown, cells = { name = shortener(vectors.name) } }
  )
end

return inspect
