-- The kernels of one input, whose kind is told by its content.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.survey"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local inputs = {}

inputs.FACTS = {
  "name",
  "symbol",
  "arch",
  "registers",
  "static_smem",
  "barriers",
  "stack",
  "spill_stores",
  "spill_loads",
  "max_threads",
  "required_cluster",
  "from",
}

local IS_TEXT = lists.positions { "name", "symbol", "arch", "required_cluster", "from" }
local DEFAULT_ARCH = "sm_90"

---@class occlua.InputOptions
---@field archs string[]? to compile for; of a binary, others may be left unread
---@field sms table<integer, true>?
---@field compile occlua.CompileOptions

---@param records table[]
---@param why string
---@return occlua.Found
local function of_records(records, why)
  local vectors = {}
  for _, fact in ipairs(inputs.FACTS) do
    vectors[fact] = {}
    for i, record in ipairs(records) do
      vectors[fact][i] = values.label(record[fact])
    end
  end
  return { count = #records, lists = vectors, why = why }
end

---@param path string
---@param logged occlua.Logged[]
---@return occlua.Found
local function of_log(path, logged)
  local demangle, names, seen = require("occlua.native.binary").demangle, {}, {}
  return of_records(
    tables.map(logged, function(record)
      if not record.registers then
        return problem.warn("%s: the record of %s is cut short, or mixed with another job's", path, record.symbol)
      end
      if not record.arch then
        problem.note(
          "%s doesn't say what it links for; --arch does, which the occupancy and the shared memory of sm_90 need",
          path
        )
      end
      local key = require("occlua.base.pack").encode(record)
      names[record.symbol] = names[record.symbol] or demangle(record.symbol)
      record, seen[key] = not seen[key] and maps.merge(record, { name = names[record.symbol], from = "log" }), true
      return record
    end),
    "has no whole record of a kernel"
  )
end

---@param path string
---@param t occlua.Table as `occlua inspect` saved it
---@return occlua.Found
local function of_baseline(path, t)
  local records, headings = {}, {}
  for _, heading in ipairs(t.columns) do
    headings[heading:lower():gsub(" ", "_")] = heading
  end
  for i, saved in ipairs(t) do
    local row = {}
    for _, fact in ipairs(inputs.FACTS) do
      row[fact] = saved[headings[fact]]
    end
    if type(row.name) ~= "string" or not row.registers then
      problem.raise("%s: row %d has no name or no registers, so this isn't the output of occlua inspect", path, i)
    end
    for _, fact in ipairs(inputs.FACTS) do
      local value, wrong = (IS_TEXT[fact] and values.string or values.integer(0, 1 << 40))(row[fact])
      row[fact] = (row[fact] == nil or not wrong or problem.raise("%s: row %d: %s: %s", path, i, fact, wrong))
        and value
    end
    local is_total = i == #t and i > 1 and row.name:lower():find "^total" and not (row.symbol or row.arch)
    records[#records + 1], row.symbol = not is_total and row or nil, row.symbol or row.name
  end
  return of_records(records, "lists no kernel")
end

---@param path string
---@param text string
---@param given occlua.InputOptions
---@return string[]
local function archs_for(path, text, given)
  local built = given.compile.compile_commands
    and require("occlua.compile.database").options(given.compile.compile_commands, path).architectures
  local target = requests.kind_of(text) == "ptx" and text:match "\n%s*%.target%s+(sm_%w+)"
  if given.archs or built and #built > 0 then
    return given.archs or lists.distinct(built --[[@as table]])
  elseif target and require("occlua.compile.toolkit").find("nvcc", target) then
    return { target }
  end
  local gpu = require("occlua.devices").local_device()
  problem.note("compiling %s for %s; --arch chooses another", path, gpu and gpu.arch or DEFAULT_ARCH)
  return { gpu and gpu.arch or DEFAULT_ARCH }
end

---@param path string
---@param text string
---@param given occlua.InputOptions
---@return occlua.Found
local function of_source(path, text, given)
  local records, is_file = {}, files.kind(path) == "file"
  for _, arch in ipairs(archs_for(path, text, given)) do
    local request =
      requests.new(maps.merge(given.compile, is_file and { file = path } or { source = text }), { "." }, arch)
    request.every = true
    records = lists.concat(
      records,
      tables.map(
        require("occlua.compile").code(request).kernels,
        function(kernel) return maps.merge(kernel, { from = "source" }) end
      )
    )
  end
  return of_records(records, "has no kernel; a template has none until the file instantiates it")
end

---@param path string
---@param text string
---@return boolean
local function is_source(path, text)
  local extension = paths.extension_of(path)
  return extension == "cu"
    or extension == "cuh"
    or requests.kind_of(text) == "ptx"
    or extension ~= "log"
      and not text:find "%f[%w]nvcc "
      and (text:find "__global__" or ("\n" .. text):find "\n#include") ~= nil
end

---@param path string
---@param text string
---@param given occlua.InputOptions
---@return occlua.Found
local function of_text(path, text, given)
  if text:find "^%s*%[%s*[{%]]" or text:find '^%s*{%s*"name"' then
    return of_baseline(path, require("occlua.formats.load").json(path, text))
  elseif paths.extension_of(path) == "cu" then -- its comments may quote a log
    return of_source(path, text, given)
  end
  local logged = require("occlua.code.log").read(text, given.archs and given.archs[1])
  if #logged > 0 then
    if text:sub(-200):find "sed %d+ registers[^\r\n]*$" and not text:find("mem[^%s,]*$", -20) then
      problem.warn("%s stops inside its last record; if it was cut there, that kernel's static_smem is missing", path)
    end
    return of_log(path, logged)
  elseif text:sub(1, 4096):lower():find 'spill[_ ]stores"? *[,;\t]' then
    return of_baseline(path, require("occlua.formats.load").csv(path, text))
  elseif is_source(path, text) then
    return of_source(path, text, given)
  end
  return of_records(
    {},
    text == "" and "is empty"
      or text:find "^MZ" and "is a Windows program, which can't be read; give its build log"
      or "is no CUDA binary or source, and no log with a kernel's record; build with -Xptxas -v or --resource-usage "
        .. "to get those"
  )
end

---PowerShell appends UTF-16 to a log of any encoding. Records are ASCII, so there it is enough to drop the zeros.
---@param bytes string
---@return string utf8
local function decode(bytes)
  local is_mixed = bytes:find("p\0t\0x\0a\0s\0", 1, true) and bytes:find("ptxas", 1, true)
  return require("occlua.native.csv").decode(is_mixed and bytes:gsub("\0", ""):gsub("^\xff\xfe", "") or bytes)
end

---@param path string "-" is standard input
---@param given occlua.InputOptions
---@return occlua.Found
function inputs.read(path, given)
  local file <close> = files.kind(path) == "file" and io.open(path, "rb") or nil
  if file and native.is_binary(file:read(8) or "") then
    return require("occlua.code.binary").read(path, file, given.sms)
  end
  local bytes = files.read(path, 1 << 30)
  if native.is_binary(bytes) then
    return require("occlua.code.binary").read(path, bytes, given.sms)
  end
  return of_text(path, decode(bytes), given)
end

return inputs
