-- From the options of occ.compile to a request: plain data that says all that a compile depends on.
local files = require "occlua.base.files"
local knobs = require "occlua.compile.knobs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local request = {}

---@class occlua.CompileOptions
---@field file string? CUDA source, PTX or a cubin
---@field source string? text in place of a file
---@field kernel string? as C++ names it: "gemm<float, 8>"; not needed where there is only one
---@field device occlua.DeviceRef? the local GPU by default
---@field defines table<string, string|number|boolean>? true is 1, and false is 0
---@field include string|string[]|nil folders of headers
---@field flags string|string[]|nil
---@field compiler "auto"|"nvrtc"|"nvcc"|nil
---@field compile_commands string? CMake's compile_commands.json, or its folder
---@field [string] any a knob of compile/knobs.lua, such as max_registers

---@class occlua.Request
---@field kind "source"|"ptx"|"cubin"
---@field file string?
---@field source string?
---@field kernels string[] none asks for the only one
---@field every boolean? asks for all kernels, without their parameters' types
---@field arch string
---@field defines table<string, string>
---@field include string[]
---@field flags string[]
---@field knobs occlua.KnobSettings
---@field compiler "auto"|"nvrtc"|"nvcc"

---@type occlua.Check
local function defines(given)
  if type(given) ~= "table" then
    return values.expected("a table such as { TILE = 16 }", given)
  end
  local texts = {}
  for name, value in pairs(given) do
    if math.type(name) and type(value) == "string" then -- { "FAST", "TILE=16" }
      name, value = value:match "^[^=]*", value:match "=(.*)" or true
    end
    if type(name) ~= "string" or not (name:find "^[%a_][%w_]*$" or name:find "^[%a_][%w_]*%b()$") then
      return values.expected("the name of a macro", name)
    end
    texts[name] = request.spell(value)
    if not texts[name] then
      return nil, name .. ": " .. select(2, values.expected("a number, true, false or a line of text", value))
    end
  end
  return texts
end

---@param name string of a parameter
---@return boolean whether it is passed as a define by itself
function request.is_define(name) return name:find "^%u[%w_]*$" ~= nil end

---@param value any
---@return string? text as C++ reads it
function request.spell(value)
  if type(value) == "boolean" then
    return value and "1" or "0"
  elseif values.number(value) then
    return math.tointeger(value) and ("%d"):format(value) or require("occlua.native.csv").format(value)
  end
  return value == "" and "" or values.word(value)
end

---@type occlua.Checks
request.checks = maps.merge(knobs.checks, {
  file = values.word,
  source = values.string,
  kernel = values.word,
  device = values.any,
  defines = defines,
  include = values.words,
  flags = values.words,
  compiler = values.one_of { "auto", "nvrtc", "nvcc" },
  compile_commands = values.word,
})

---The options that a project's build would pass, which the commands take as flags.
request.BUILD_KEYS = { "include", "defines", "flags", "compiler", "compile_commands" }

---@param text string the start of a file
---@return "source"|"ptx"|"cubin"
function request.kind_of(text)
  if require("occlua.native.survey").is_binary(text) then
    return "cubin"
  end
  local start = ("\n" .. text:sub(1, 8192)):gsub("^\n\u{feff}", "\n")
  return start:find "\n%s*%.version%s+%d" and start:find "%.target%s+sm_" and "ptx" or "source"
end

---@param device occlua.Device
---@return string arch
function request.arch_of(device)
  return device.arch
    or problem.raise("%s has no architecture to compile for; give its profile a base or a cc", device.name)
end

---A cap among the flags would beat max_registers, so it becomes its default.
---@param flags string[]
---@return string[] others
---@return integer? cap
local function without_cap(flags)
  local others, cap = {}, nil
  for i, flag in ipairs(flags) do
    local joined = (flags[i - 1] or ""):find "^%-%-?maxrregcount$" and flags[i - 1] .. "=" .. flag or flag
    cap = math.tointeger(joined:match "^%-%-?maxrregcount[= ](%d+)$") or cap
    others[#others + 1] = not joined:find "^%-%-?maxrregcount" and flag or nil
  end
  return others, cap ~= 0 and cap or nil
end

---@param given occlua.CompileOptions checked
---@param folders string[] where relative paths may start
---@param arch string
---@return occlua.Request
function request.new(given, folders, arch)
  if (given.file == nil) == (given.source == nil) then
    problem.raise "give either file or source"
  end
  local function locate(path) return files.locate(path, folders) end
  local file = given.file and locate(given.file)
  local built = given.compile_commands
      and require("occlua.compile.database").options(locate(given.compile_commands), file)
    or {}
  local include = tables.map(given.include --[[@as table]] or {}, function(folder)
    local path = locate(folder)
    return (paths.bundled(path) or files.kind(path) == "folder") and path
      or problem.warn("the include folder %s doesn't exist", folder)
  end)
  local flags, cap = without_cap(lists.concat(built.flags, given.flags --[[@as table]]))
  local start = given.source or files.head(file --[[@as string]])
  local kind = request.kind_of(start)
  if kind == "source" and start:find("\0\0\0\0", 1, true) then
    problem.raise("%s is no CUDA source, PTX or binary", file or "the source")
  end
  return {
    kind = kind,
    file = file,
    source = given.source,
    kernels = { given.kernel },
    arch = arch,
    defines = maps.merge(built.defines, given.defines --[[@as table]]),
    include = lists.concat(
      include,
      built.include,
      not file and lists.filter(folders, function(folder) return not paths.bundled(folder) end) or nil
    ),
    flags = flags,
    knobs = knobs.override({ max_registers = cap or built.max_registers }, given),
    compiler = given.compiler or built.compiler or "auto",
  }
end

return request
