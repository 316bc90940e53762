-- A file's flags from compile_commands.json. Only what shapes device code is taken.
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local database = {}

-- Flags with a value, and what becomes of it. One that isn't named here has none, or has it after "=".
local MEANINGS = {}
for meaning, flags in pairs {
  folder = "-I -isystem --include-path --system-include",
  define = "-D --define-macro",
  header = "-include --pre-include",
  options = "--options-file -optf",
  cap = "-maxrregcount --maxrregcount",
  target = "-gencode --generate-code -arch --gpu-architecture -code --gpu-code",
  keep = "-U -std --std -ccbin --compiler-bindir -Xptxas --ptxas-options -Xcudafe -Xcicc -ftz --ftz -fmad --fmad "
    .. "-prec-div --prec-div -prec-sqrt --prec-sqrt -default-stream --default-stream -diag-suppress --diag-suppress",
  drop = "-o -x -MT -MF -Xcompiler --compiler-options -Xfatbin -Xlinker -Xnvlink -t --threads -Werror --Werror "
    .. "--output-file -odir --keep-dir -cudart --cudart",
} do
  for flag in flags:gmatch "%S+" do
    MEANINGS[flag] = meaning
  end
end

local SWITCHES = lists.positions(shell.split [[
  -use_fast_math --use_fast_math -G --device-debug -lineinfo --generate-line-info -restrict --restrict
  -expt-relaxed-constexpr --expt-relaxed-constexpr -expt-extended-lambda --expt-extended-lambda -extended-lambda
  --extended-lambda -extra-device-vectorization --extra-device-vectorization -rdc=true --relocatable-device-code=true
  -allow-unsupported-compiler --allow-unsupported-compiler]])

---@class occlua.BuiltOptions
---@field defines table<string, string>
---@field include string[]
---@field flags string[]
---@field max_registers integer?
---@field architectures string[]
---@field compiler "nvcc"

---@param words string[]
---@param folder string where the command runs
---@param found occlua.BuiltOptions
---@param depth integer of files of options
local function read_words(words, folder, found, depth)
  local at = 1
  while words[at] do
    local word = words[at]
    local flag, value = word:match "^(%-[IDU])(.+)"
    if not flag then
      flag, value = word:match "^([^=]*)=(.*)"
    end
    if MEANINGS[word] then
      flag, value, at = word, words[at + 1] or "", at + 1
    elseif word:find "^@" then
      flag, value = "-optf", word:sub(2)
    end
    local meaning = MEANINGS[flag]
    if meaning == "folder" then
      table.insert(found.include, paths.join(folder, value))
    elseif meaning == "define" then
      found.defines[value:match "^[^=]*"] = value:match "=(.*)" or "1"
    elseif meaning == "options" and depth < 8 then
      read_words(shell.split(files.read_text(paths.join(folder, value))), folder, found, depth + 1)
    elseif meaning == "cap" then
      found.max_registers = math.tointeger(tonumber(value) or 0)
    elseif meaning == "target" then
      for arch in value:gmatch "sm_%d+[af]?" do
        table.insert(found.architectures, arch)
      end
    elseif meaning == "keep" or meaning == "header" then
      table.move(
        { flag, meaning == "header" and files.locate(value, { folder }) or value },
        1,
        2,
        #found.flags + 1,
        found.flags
      )
    elseif SWITCHES[word] then
      table.insert(found.flags, word)
    end
    at = at + 1
  end
end

---@param path string the database, or its folder
---@param file string?
---@return occlua.BuiltOptions
function database.options(path, file)
  path = files.kind(path) == "folder" and paths.join(path, "compile_commands.json") or path
  if not files.kind(path) then
    problem.raise("there is no %s; CMake writes it when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", path)
  end
  local wanted = system.realpath(file or problem.raise "compile_commands needs a file, not a source")
  for _, entry in ipairs((json.decode(files.read_text(path), path))) do
    local folder = type(entry) == "table" and type(entry.file) == "string" and tostring(entry.directory or ".")
    folder = folder and paths.join(paths.folder_of(path), folder)
    if folder and wanted and system.realpath(paths.join(folder, entry.file)) == wanted then
      local found = { defines = {}, include = {}, flags = {}, architectures = {}, compiler = "nvcc" }
      local listed = lists.is_list(entry.arguments) and tables.map(entry.arguments, tostring)
      read_words(listed or shell.split(tostring(entry.command)), folder, found, 0)
      return found
    end
  end
  return problem.raise("%s has no command for %s", path, file)
end

return database
