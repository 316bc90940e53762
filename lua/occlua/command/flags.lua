-- The flags of a command line. The standard ones are the words of the vocabulary, checked as they are in Lua.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local flags = {}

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
---@field example string? a whole command, for the help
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
function flags.of(spec)
  local list = {}
  for _, entry in ipairs(spec) do
    for _, flag in ipairs(GROUPS[entry] or { entry }) do
      if type(flag) == "string" then
        flag = STANDARD[flag]
          or problem.raise(
            "occ.command: no standard flag '%s'%s",
            flag,
            require("occlua.base.suggest").hint(flag, maps.keys(maps.merge(STANDARD, GROUPS)))
          )
      end
      flag = options.read("occ.command", FLAG_CHECKS, flag, { 1 })
      flag.key = flag.key or flag[1]:match "%-*(%S+)$":gsub("%-", "_")
      list[#list + 1] = flag
    end
  end
  return list
end

---@param flag occlua.Flag
---@return string word that stands for its value in a help
function flags.value_name(flag)
  return flag.value or flag.choices and table.concat(flag.choices, "|") or flag.key:upper()
end

---@param flag occlua.Flag
---@return string help with its default
function flags.help(flag)
  return (flag[2] or "") .. (flag.default ~= nil and (" (default: %s)"):format(flag.default) or "")
end

---@param spec occlua.Command
---@return string usage as "occlua diff [options] OLD NEW"
function flags.usage(spec)
  local words = tables.map(flags.of(spec), function(flag)
    local form = ({ ["?"] = "[%s]", ["*"] = "[%s...]", ["+"] = "%s..." })[flag.count] or "%s"
    return not flag[1]:find "^%-" and form:format(flags.value_name(flag))
  end)
  return table.concat(lists.concat({ spec.name, "[options]" }, words), " ")
end

return flags
