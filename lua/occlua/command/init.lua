-- occ.command: reads the command line of a script or a subcommand.
local argparse = require "argparse"
local known = require "occlua.command.flags"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local output = require "occlua.command.output"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local command = {}

local TEXTS = { summary = values.string, example = values.string }

---@param spec occlua.Command
---@param flags occlua.Flag[]
---@return table parser
local function parser_for(spec, flags)
  local parser = argparse(spec.name, spec.summary, spec.example and "Example:\n   " .. spec.example)
  parser:help_max_width(100):help_description_margin(30):usage_max_width(100)
  for _, flag in ipairs(flags) do
    local help, value = known.help(flag), known.value_name(flag)
    if not flag[1]:find "^%-" then
      parser:argument(flag[1], help):target(flag.key):args(flag.count or 1):argname(value)
    elseif flag.switch then
      parser:flag(flag[1], help):target(flag.key)
    else
      parser:option(flag[1], help):target(flag.key):count(flag.count or "0-1"):argname(value)
    end
  end
  return parser:usage("Usage: " .. known.usage(spec))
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

---Reads the command line. It prints the help and exits on --help.
---@param spec occlua.Command
---@param words string[]? the script's `arg` by default
---@return table given by key; nil for what wasn't given
---@return occlua.Output
function command.read(spec, words)
  options.value("occ.command: name", values.word, options.value("occ.command", values.table, spec).name)
  local listed = lists.concat(options.value("occ.command: words", values.table, words or arg))
  words = options.value("occ.command: words", values.list_of(values.string), listed)
  options.read("occ.command", TEXTS, maps.pick(spec, maps.keys(TEXTS)))
  local flags = known.of(spec)
  local ok, parsed = parser_for(spec, flags):pparse(attach_values(words --[[@as table]], flags))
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
  local out = output.new(given)
  given.defines = given.defines and read_defines(given.defines)
  for _, path in ipairs(given.profile or {}) do
    require("occlua.devices").load(path)
  end
  return given, out
end

return command
