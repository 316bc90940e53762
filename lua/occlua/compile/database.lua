-- A file's flags from compile_commands.json. Only what shapes device code is taken.
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"

local database = {}

local DEEPEST_OPTIONS_FILE = 8

-- The flags that take a value, by what that value means. Any other flag has none, or has it after "=".
local FLAGS_BY_MEANING = {
  folder = "-I -isystem --include-path --system-include",
  define = "-D --define-macro",
  header = "-include --pre-include",
  options_file = "--options-file -optf",
  cap = "-maxrregcount --maxrregcount",
  target = "-gencode --generate-code -arch --gpu-architecture -code --gpu-code",
  keep = "-U -std --std -ccbin --compiler-bindir -Xptxas --ptxas-options -Xcudafe -Xcicc -ftz --ftz -fmad --fmad "
    .. "-prec-div --prec-div -prec-sqrt --prec-sqrt -default-stream --default-stream -diag-suppress --diag-suppress",
  drop = "-o -x -MT -MF -Xcompiler --compiler-options -Xfatbin -Xlinker -Xnvlink -t --threads -Werror --Werror "
    .. "--output-file -odir --keep-dir -cudart --cudart",
}

---@type table<string, string> by flag
local MEANINGS = {}
for meaning, flags in pairs(FLAGS_BY_MEANING) do
  for flag in flags:gmatch "%S+" do
    MEANINGS[flag] = meaning
  end
end

-- The other flags that are kept.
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

---Reads the flag that starts at one word of a command.
---@param words string[]
---@param at integer
---@return string? flag nil if the word has no value
---@return string value
---@return integer length in words
local function flag_at(words, at)
  local word = words[at]
  if MEANINGS[word] then
    return word, words[at + 1] or "", 2
  elseif word:find "^@" then
    return "--options-file", word:sub(2), 1
  elseif word:find "^%-[IDU]." then
    return word:sub(1, 2), word:sub(3), 1
  end
  local flag, value = word:match "^([^=]*)=(.*)"
  return flag, value, 1
end

---Adds what the words of a command say to `built`.
---@param built occlua.BuiltOptions
---@param words string[]
---@param folder string where the command runs
---@param depth integer of files of options
local function read_words(built, words, folder, depth)
  local at = 1
  while words[at] do
    local flag, value, length = flag_at(words, at)
    local meaning = MEANINGS[flag]
    if meaning == "folder" then
      table.insert(built.include, paths.join(folder, value))
    elseif meaning == "define" then
      local name = value:match "^[^=]*"
      built.defines[name] = value:match "=(.*)" or "1"
    elseif meaning == "header" then
      lists.append(built.flags, { flag, paths.join(folder, value) })
    elseif meaning == "options_file" and depth < DEEPEST_OPTIONS_FILE then
      local contents = files.read_text(paths.join(folder, value))
      read_words(built, shell.split(contents), folder, depth + 1)
    elseif meaning == "cap" then
      built.max_registers = math.tointeger(tonumber(value) or 0)
    elseif meaning == "target" then
      for arch in value:gmatch "sm_%d+[af]?" do
        table.insert(built.architectures, arch)
      end
    elseif meaning == "keep" then
      lists.append(built.flags, { flag, value })
    elseif SWITCHES[words[at]] then
      table.insert(built.flags, words[at])
    end
    at = at + length
  end
end

---One entry of the database. It is read from the user's file, so a field may be of any type.
---@alias occlua.BuildCommand { file: string, directory: any, arguments: any, command: any }

---@param entry occlua.BuildCommand
---@return string[]
local function words_of(entry)
  if lists.is_list(entry.arguments) then
    return lists.map(entry.arguments, tostring)
  end
  return shell.split(tostring(entry.command))
end

---@param path string the database
---@param file string
---@return occlua.BuildCommand? entry the first that compiles the file
---@return string? folder where it runs
local function find_entry(path, file)
  local entries = json.decode(files.read_text(path), path)
  local wanted = system.realpath(file)
  for _, entry in ipairs(entries) do
    if wanted and type(entry) == "table" and type(entry.file) == "string" then
      local folder = paths.join(paths.folder_of(path), tostring(entry.directory or "."))
      if system.realpath(paths.join(folder, entry.file)) == wanted then
        return entry, folder
      end
    end
  end
  return nil
end

---The options with which a project's build compiles a file.
---@param path string the database, or its folder
---@param file string?
---@return occlua.BuiltOptions
function database.options(path, file)
  if files.kind(path) == "folder" then
    path = paths.join(path, "compile_commands.json")
  end
  if not files.kind(path) then
    problem.raise("there is no %s; CMake writes it when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON", path)
  end
  if not file then
    return problem.raise "compile_commands needs a file, not a source"
  end
  local entry, folder = find_entry(path, file)
  if not entry then
    return problem.raise("%s has no command for %s", path, file)
  end
  local built = { defines = {}, include = {}, flags = {}, architectures = {}, compiler = "nvcc" }
  read_words(built, words_of(entry), folder --[[@as string]], 0)
  return built
end

return database
