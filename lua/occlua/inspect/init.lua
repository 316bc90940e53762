-- occ.inspect: every kernel of what the user built, with its resources and its occupancy.
local Table = require "occlua.table"
local archs = require "occlua.inspect.archs"
local devices = require "occlua.devices"
local inputs = require "occlua.inspect.inputs"
local judge = require "occlua.inspect.judge"
local names = require "occlua.compile.names"
local options = require "occlua.options"
local problem = require "occlua.problem"
local requests = require "occlua.compile.request"
local stored = require "occlua.table.stored"
local tables = require "occlua.tables"
local values = require "occlua.values"

local inspect = {}

---@class occlua.InspectOptions: occlua.CompileOptions
---@field arch any one architecture or a list; sm_90 takes sm_90a too
---@field device occlua.DeviceRef? keeps the code that this device would run, and predicts for it
---@field kernel string? text that the name or symbol holds, a glob, or a Lua pattern
---@field block occlua.Shape?
---@field dynamic_smem integer|string|nil

local COMPILE_KEYS = { "defines", "include", "flags", "compiler", "compile_commands", "max_registers" }
local NAME_WIDTH = 60

inspect.checks = tables.merge(tables.pick(requests.checks, COMPILE_KEYS), {
  arch = function(value) return problem.try(tables.map, tables.is_list(value) and value or { value }, archs.of) end,
  device = function(value) return problem.try(devices.resolve, value) end,
  kernel = values.word,
  block = values.shape,
  dynamic_smem = values.size,
})

---@param f fun(key: any): any
---@return table results of `f` by key, each worked out once
local function memo(f)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = f(key) or false
      return known[key]
    end,
  })
end

---@param name string
---@return string
function inspect.shorten(name) return names.shorten(name, NAME_WIDTH) end

---@param list string[] names
---@return fun(name: string): string shorten that keeps the parameters of overloads
local function shortener(list)
  local meanings = {}
  for row = 1, #list do
    local name = list[row]
    if #name <= NAME_WIDTH then
      local short = inspect.shorten(name)
      meanings[short] = (meanings[short] == nil or meanings[short] == name) and name
    end
  end
  return function(name)
    local short = inspect.shorten(name)
    return meanings[short] == false and #name <= NAME_WIDTH and name or short
  end
end

---@param pattern string
---@return fun(name: string): any
local function matcher(pattern)
  local glob = pattern:find "[*?]"
    and pattern:gsub("%p", function(mark) return ({ ["*"] = ".-", ["?"] = "." })[mark] or ("%" .. mark) end)
  return function(name)
    local valid, found = pcall(string.find, name, pattern)
    return (name:gsub(" ", "")):find((pattern:gsub(" ", "")), 1, true)
      or valid and found and not pattern:find "%w%*"
      or glob and name:find((glob:gsub("^%.%-", "")))
  end
end

---@param found occlua.Found
---@param given table checked options
---@return integer[] rows that the options ask for
local function select_rows(found, given)
  local lists, rows, best = found.lists, {}, {}
  local named = given.kernel and memo(matcher(given.kernel))
  local fits = memo(function(arch)
    local listed = not given.arch
      or tables.map(
        given.arch,
        function(wanted) return arch == wanted or arch:sub(1, -2) == wanted and arch:find "%a$" end
      )[1]
    return listed and (not given.device or archs.fit(arch, given.device.arch or arch))
  end)
  if not (given.kernel or given.arch or given.device) then
    return found.count > 0 and require("occlua.native.sweep").range(1, 1, found.count) or {}
  end
  for row = 1, found.count do
    local arch, symbol = lists.arch[row], lists.symbol[row]
    if (not arch or fits[arch]) and (not named or named[lists.name[row]] or named[symbol]) then
      rows[#rows + 1] = row
      best[symbol] = given.device and arch and math.max(best[symbol] or 0, fits[arch]) or best[symbol]
    end
  end
  return given.device
      and tables.map(
        rows,
        function(row) return (not lists.arch[row] or fits[lists.arch[row]] == best[lists.symbol[row]]) and row end
      )
    or rows
end

---@param lists table<string, any[]> gets the columns of the verdicts
---@param count integer
---@param given table checked options
local function add_verdicts(lists, count, given)
  local device_of, verdicts, fallback = memo(archs.device), {}, given.arch and given.arch[1] or ""
  local arch, registers, static_smem, barriers = lists.arch, lists.registers, lists.static_smem, lists.barriers
  local max_threads, stack, spilling, spill_stores =
    lists.max_threads, lists.stack, lists.spilling, lists.spill_stores
  local of_row, pack = {}, string.pack
  for row = 1, count do
    local spills = spill_stores[row] or spilling[row]
    local memory = (spills or 0) > 0 and "spills" or not spills and (stack[row] or 0) > 0 and "stack" or ""
    local key = pack(
      "<i7i7i7i7zz",
      registers[row],
      static_smem[row] or 0,
      barriers[row] or 1,
      max_threads[row] or 0,
      arch[row] or fallback,
      memory
    )
    if not verdicts[key] then
      local device = given.device or device_of[arch[row] or fallback]
      local kernel = {
        registers = registers[row],
        static_smem = static_smem[row],
        barriers = barriers[row],
        max_threads = max_threads[row],
      }
      verdicts[key] = device and judge.kernel(device, kernel, given.block, given.dynamic_smem) or {}
      verdicts[key].flags = judge.flags(kernel, verdicts[key], memory)
    end
    of_row[row] = verdicts[key]
  end
  for _, column in ipairs(judge.COLUMNS) do
    local list = lists[column]
    for row = 1, count do
      list[row] = of_row[row][column]
    end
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
  return { archs = wanted, sms = sms, compile = tables.pick(given, COMPILE_KEYS) }
end

---@param found occlua.Found
---@param given table
---@return string
local function why_none(found, given)
  if found.count == 0 then
    return found.why --[[@as string]]
  elseif given.kernel and #select_rows(found, tables.merge(given, { kernel = false })) > 0 then
    local known =
      tables.keys(tables.positions(tables.map(tables.keys(tables.positions(found.lists.name)), inspect.shorten)))
    return ("has no kernel that matches '%s'%s"):format(
      given.kernel,
      #known <= 50 and require("occlua.suggest").hint(given.kernel, known) or ""
    )
  end
  local present = tables.keys(tables.positions(tables.map(found.lists.arch, tostring)))
  return "has no kernel for that architecture; it has code for " .. table.concat(present, ", ")
end

---@param paths string|string[] binaries, sources, logs or saved results; "-" is standard input
---@param given occlua.InspectOptions?
---@return occlua.Table
function inspect.inspect(paths, given)
  local listed, checked =
    options.value("occ.inspect", values.words, paths), options.read("occ.inspect", inspect.checks, given)
  local columns = tables.join(inputs.FACTS, judge.COLUMNS, { "file" })
  local lists, count, reasons = { spilling = {} }, 0, {}
  for _, column in ipairs(columns) do
    lists[column] = {}
  end
  for _, path in ipairs(listed) do
    local found = inputs.read(path, input_options(checked))
    local rows = select_rows(found, checked)
    reasons[#reasons + 1] = #rows == 0
        and (path == "-" and "standard input" or path) .. " " .. why_none(found, checked)
      or nil
    for column, to in pairs(lists) do
      local from = found.lists[column]
      if count == 0 and from and #rows == found.count then
        lists[column] = from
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
  add_verdicts(lists, count, checked)
  lists.spilling = nil
  local shown = tables.map({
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
  }, function(column) return next(lists[column]) and column end)
  return Table.new(
    stored.of_columns(lists, count),
    columns,
    { columns = shown, cells = { name = shortener(lists.name) } }
  )
end

---One kernel of a file, as the command line names it.
---@param reference string "FILE:NAME", or a file with one kernel
---@param given occlua.InspectOptions?
---@return table row
function inspect.kernel(reference, given)
  local files, path, wanted = require "occlua.files", reference, nil
  for colon in reference:gmatch "():" do
    if not files.kind(path) or not wanted and files.kind(reference:sub(1, colon - 1)) then
      path, wanted = reference:sub(1, colon - 1), reference:sub(colon + 1)
    end
    if path == "-" or files.kind(path) then
      break
    end
  end
  path = path ~= "-" and not files.kind(path) and reference:match "^[^:]*" or path
  if wanted and wanted:find "<" and files.extension_of(path) == "cu" then -- it may have to be instantiated
    local chosen = tables.pick(given or {}, COMPILE_KEYS)
    chosen.file, chosen.kernel, chosen.device =
      path, wanted, given and given.device or require("occlua.gpu").like() or "9.0"
    local kernel = require("occlua.compile").compile(chosen)
    return tables.merge(kernel, judge.kernel(devices.resolve(chosen.device), kernel))
  end
  local rows, by_symbol = {}, {}
  for row in inspect.inspect(path, given):rows() do
    rows[#rows + 1], by_symbol[row.symbol] =
      not by_symbol[row.symbol] and row or nil, tables.join(by_symbol[row.symbol], { row })
  end
  local matches = wanted and names.match(wanted, rows) or rows --[=[@as table[]]=]
  if #matches ~= 1 then
    problem.raise(
      "%s",
      (require("occlua.compile.explain").no_kernel(path, wanted, rows):gsub("%(kernel = .-%)", "as FILE:NAME"))
    )
  end
  local variants = by_symbol[matches[1].symbol]
  if variants[1].arch ~= variants[#variants].arch then
    problem.raise(
      "%s has that kernel for %s; choose with --device",
      path,
      table.concat(tables.map(variants, function(row) return row.arch end), ", ")
    )
  end
  return variants[1]
end

return inspect
