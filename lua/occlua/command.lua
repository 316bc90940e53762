-- The command line of a script or a subcommand. Its flags are the words of the vocabulary, checked
-- as they are in Lua.
local argparse = require "argparse"
local options = require "occlua.options"
local problem = require "occlua.problem"
local tables = require "occlua.tables"
local terminal = require "occlua.native.terminal"
local text = require "occlua.report.text"
local values = require "occlua.values"
local vocabulary = require "occlua.predict.vocabulary"

local command = {}

---A flag such as "--seed", or a positional argument such as "file".
---@class occlua.Flag
---@field [1] string
---@field [2] string its help
---@field key string? where its value goes; by default its name, with _ for -
---@field value string? what the help calls its value
---@field check occlua.Check? given a number where the text is one; without it, the value stays text
---@field choices string[]?
---@field default any
---@field switch boolean? it takes no value
---@field count string? "?", "*" or "+"; a flag with "*" gives a list

---@class occlua.Command
---@field name string
---@field summary string
---@field example string?
---@field [integer] string|occlua.Flag a string names one of the standard flags

---@type table<string, occlua.Flag>
local STANDARD = {
  device = { "--device", "8.6, sm_90a, h100, 'RTX 4090', a profile or gpu:0; the local GPU by default" },
  profile = { "--profile", "load the devices of a profile", value = "FILE", count = "*" },
  block = { "--block", "threads of a block: 256 or 16x16", value = "SHAPE" },
  grid = { "--grid", "blocks of the grid", value = "SHAPE" },
  cluster = { "--cluster", "blocks of a cluster", value = "SHAPE" },
  registers = { "--registers", "registers per thread", value = "N" },
  static_smem = { "--static-smem", "static shared memory per block: 4096 or 4K", value = "SIZE" },
  dynamic_smem = { "--dynamic-smem", "dynamic shared memory per block", value = "SIZE" },
  barriers = { "--barriers", "named barriers per block", value = "N" },
  carveout = { "--carveout", "preferred share of shared memory", value = "PERCENT" },
  kernel = { "--kernel", "the kernel's name, as in 'gemm<float, 8>'", value = "NAME" },
  include = { "-I --include", "search a folder for headers", value = "FOLDER", count = "*" },
  defines = { "-D --define", "define a macro", key = "defines", value = "NAME[=VALUE]", count = "*" },
  flags = { "--flag", "pass a flag to the compiler", key = "flags", value = "FLAG", count = "*" },
  compiler = { "--compiler", "auto tries NVRTC, then nvcc", choices = { "auto", "nvrtc", "nvcc" } },
  compile_commands = { "--compile-commands", "take flags from CMake's compile_commands.json", value = "FOLDER" },
  format = { "--format", "the result's format", choices = { "table", "csv", "json", "md" } },
  html = { "--html", "also write a report, as one self-contained web page", value = "FILE" },
}
for name, flag in pairs(STANDARD) do
  flag.check = name ~= "device" and name ~= "kernel" and vocabulary.checks[name] or nil
end
local GROUPS = {
  device = { "device", "profile" },
  compile = { "include", "defines", "flags", "compiler", "compile_commands" },
}

local FLAG_CHECKS = {
  values.word,
  values.string,
  key = values.word,
  value = values.word,
  check = values.callable,
  choices = values.words,
  default = values.any,
  switch = values.boolean,
  count = values.one_of { "?", "*", "+" },
}

---@param spec occlua.Command
---@return occlua.Flag[] flags each with its `key`
function command.flags(spec)
  local flags = {}
  for _, entry in ipairs(spec) do
    for _, flag in ipairs(GROUPS[entry] or { entry }) do
      if type(flag) == "string" then
        flag = STANDARD[flag]
          or problem.raise(
            "occ.command: no standard flag '%s'%s",
            flag,
            require("occlua.suggest").hint(flag, tables.keys(tables.merge(STANDARD, GROUPS)))
          )
      end
      flag = options.read("occ.command", FLAG_CHECKS, flag, { 1 })
      flag.key = flag.key or flag[1]:match "%-*(%S+)$":gsub("%-", "_")
      flags[#flags + 1] = flag
    end
  end
  return flags
end

---@param spec occlua.Command
---@param flags occlua.Flag[]
---@return table parser
local function parser_for(spec, flags)
  local parser = argparse(spec.name, spec.summary, spec.example and "Example:\n   " .. spec.example)
  parser:help_max_width(100):help_description_margin(30):usage_max_width(100)
  local usage = { "Usage:", spec.name, "[options]" }
  for _, flag in ipairs(flags) do
    local help = (flag[2] or "") .. (flag.default ~= nil and (" (default: %s)"):format(flag.default) or "")
    local value = flag.value or flag.choices and table.concat(flag.choices, "|") or flag.key:upper()
    if not flag[1]:find "^%-" then
      parser:argument(flag[1], help):target(flag.key):args(flag.count or 1):argname(value)
      usage[#usage + 1] = (({ ["?"] = "[%s]", ["*"] = "[%s...]", ["+"] = "%s..." })[flag.count] or "%s"):format(value)
    elseif flag.switch then
      parser:flag(flag[1], help):target(flag.key)
    else
      parser:option(flag[1], help):target(flag.key):count(flag.count or "0-1"):argname(value)
    end
  end
  return parser:usage(table.concat(usage, " "))
end

---argparse takes a value that starts with a dash, as in `--flag --use_fast_math`, for a flag.
---@param words string[]
---@param flags occlua.Flag[]
---@return string[]
local function attach_values(words, flags)
  local takes_value, attached = {}, {}
  for _, flag in ipairs(flags) do
    takes_value[flag[1]:match "%S+$"] = flag.key == "flags" or flag.key == "sbatch" or flag.check and not flag.switch
  end
  for _, word in ipairs(words) do
    local last = attached[#attached]
    if takes_value[last] and last:find "^%-%-" and (word:find "^%-%d" or last == "--flag" or last == "--sbatch") then
      attached[#attached] = last .. "=" .. word
    else
      attached[#attached + 1] = word
    end
  end
  return attached
end

---@param flag occlua.Flag
---@param word string
---@return any
local function convert(flag, word)
  local check = flag.choices and values.one_of(flag.choices) or flag.check
  if not check then
    return word
  end
  local value, wrong = check(not flag.choices and word:find "^[%d.eE+-]+$" and tonumber(word) or word)
  return wrong and problem.usage("%s: %s", flag[1]:match "%S+$", wrong) or value
end

---@param list string[] as "TILE=16" or "FAST"
---@return table<string, string|true>
local function read_defines(list)
  local defines = {}
  for _, item in ipairs(list) do
    local name, value = item:match "^([^=]*)=(.*)$"
    defines[name or item] = value or true
  end
  return defines
end

---Where a command's result and its remarks go.
---@class occlua.Output
---@field format string
---@field aside file* for plots and advice: standard output, unless a program is to read that
local Output = {}
Output.__index = Output

---Prints a Table, or one result.
---@param result table
---@param keys string[]? the fields of one result, in order
function Output:result(result, keys)
  local Table = require "occlua.table"
  if not Table.is_table(result) and self.format == "json" then
    io.stdout:write(require("occlua.json").encode(result, keys), "\n")
  else
    local t = Table.is_table(result) and result or Table.of_rows({ result }, keys)
    t:check_size "the output"
    require("occlua.table.write").to(t, self.format, function(piece) io.stdout:write(piece) end)
  end
  io.stdout:flush()
end

---Prints a paragraph for people.
---@param format string
---@param ... any
function Output:say(format, ...)
  local width = terminal.width(self.aside == io.stdout and 1 or 2) and math.min(100, (text.screen(self.aside)))
  self.aside:write(width and text.wrap(format:format(...), width) or format:format(...), "\n"):flush()
end

-- What a flag may replace, by the start of the file or by its extension.
local OUTPUTS = { html = { "^%s*<", "^html?$" }, emit = { "^/%* Written by occlua", "^c?u?h[hp]*$" } }

---Refuses before the work what would fail after it, or would replace a file that was meant as an input.
---@param key string
---@param path string
local function check_output(key, path)
  local files = require "occlua.files"
  local start = files.kind(path) == "file" and files.head(path) or ""
  if files.kind(files.folder_of(path)) ~= "folder" or files.kind(path) == "folder" then
    problem.usage(
      "--%s: can't write %s: %s",
      key,
      path,
      files.kind(path) and "it is a folder" or "its folder doesn't exist"
    )
  elseif start ~= "" and not start:find(OUTPUTS[key][1]) and not files.extension_of(path):find(OUTPUTS[key][2]) then
    problem.usage("--%s: %s is a file of another kind, and isn't overwritten; choose another name", key, path)
  end
end

---Reads the command line. It prints the help and exits on --help.
---@param spec occlua.Command
---@param words string[]? the script's `arg` by default
---@return table given by key; nil for what wasn't given
---@return occlua.Output
function command.read(spec, words)
  options.value("occ.command: name", values.word, options.value("occ.command", values.table, spec).name)
  local flags = command.flags(spec)
  local ok, parsed = parser_for(spec, flags):pparse(attach_values(words or arg, flags))
  if not ok then
    problem.usage("%s\nTry '%s --help'.", parsed, spec.name)
  end
  local given = {}
  for _, flag in ipairs(flags) do
    local value = parsed[flag.key]
    if type(value) == "table" then
      value = #value > 0 and tables.map(value, function(word) return convert(flag, word) end) or nil
    elseif type(value) == "string" then
      value = convert(flag, value)
    end
    given[flag.key] = value == nil and flag.default or value
  end
  for key in pairs(OUTPUTS) do
    if type(given[key]) == "string" then
      check_output(key, given[key])
    end
  end
  given.defines = given.defines and read_defines(given.defines)
  for _, path in ipairs(given.profile or {}) do
    require("occlua.devices").load(path)
  end
  local format = given.format or "table"
  return given, setmetatable({ format = format, aside = format == "table" and io.stdout or io.stderr }, Output)
end

return command
