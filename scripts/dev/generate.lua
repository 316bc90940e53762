-- Writes what `make install` adds to the program, from the program's own tables, so that none of it can drift:
-- the man page, shell completion, the API's entry for editors, and the C library's devices.
-- Usage: occlua scripts/dev/generate.lua FOLDER
local cli = require "occlua.cli"
local files = require "occlua.files"
local occ = require "occlua"
local tables = require "occlua.tables"

local scripts = require("occlua.cli.script").bundled()
local commands = tables.map(cli.commands, function(name)
  local spec = cli.module(name).spec
  return { name = name, spec = spec, flags = require("occlua.command").flags(spec) }
end)

---@param words string
---@return string
local function roff(words)
  return (words:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("'", "\\(aq"):gsub("\n +", "\n.br\n"))
end

---@return string
local function man_page()
  local lines = {
    ('.TH OCCLUA 1 "" "occlua %s"'):format(occ.version),
    ".SH NAME\nocclua \\- predict occupancy, and time and tune CUDA kernels",
    ".SH SYNOPSIS\n.B occlua\nSCRIPT [ARGS]\n.br\n.B occlua\nCOMMAND [ARGS]",
    ".SH DESCRIPTION\nocclua runs a Lua 5.4 script, or a command. The bundled scripts are "
      .. table.concat(scripts, ", ")
      .. ".",
    ".SH COMMANDS",
  }
  for _, command in ipairs(commands) do
    lines[#lines + 1] = (".SS %s\n%s"):format(command.spec.name, roff(command.spec.summary))
    for _, flag in ipairs(command.flags) do
      lines[#lines + 1] = (".TP\n.B %s\n%s"):format(
        roff(flag[1] .. (flag.value and " " .. flag.value or "")),
        roff(flag[2])
      )
    end
    lines[#lines + 1] = ".PP\nExample: " .. roff(command.spec.example)
  end
  lines[#lines + 1] =
    ".SH EXIT STATUS\n0 when done, 1 when the job failed or a gate tripped, 2 on wrong usage or input.\n"
  return table.concat(lines, "\n")
end

---@param format string of one case, with the command and its flags
---@return string cases
---@return string starts the words that may come first
local function completions(format)
  local cases = tables.map(commands, function(command)
    local words = tables.map(command.flags, function(flag) return flag[1]:find "^%-" and flag[1] end)
    return format:format(command.name, table.concat(words, " "))
  end)
  return table.concat(cases), table.concat(tables.join(cli.commands, scripts), " ")
end

local BASH = [[
_occlua() {
  local words=
  case ${COMP_WORDS[1]} in
%s  esac
  if [ "$COMP_CWORD" -eq 1 ]; then
    COMPREPLY=($(compgen -f -W "%s --help --version" -- "$2"))
  elif [ "${2:0:1}" = - ]; then
    COMPREPLY=($(compgen -W "$words --help" -- "$2"))
  fi
}
complete -o default -F _occlua occlua
]]

local ZSH = [[
#compdef occlua
local -a flags
case $words[2] in
%sesac
if (( CURRENT == 2 )); then
  compadd -- %s
elif [ "${PREFIX[1]}" = - ]; then
  compadd -- $flags --help
fi
_files
]]

---@return string module that names each function's home, where its annotations are
local function definitions()
  local homes = getmetatable(occ).homes
  local lines = tables.map(
    tables.keys(homes),
    function(name)
      return ("  %s = require(%q)%s,\n"):format(name, homes[name][1], homes[name][2] and "." .. homes[name][2] or "")
    end
  )
  return ("---@meta occlua\nreturn {\n  version = %q,\n%s}\n"):format(occ.version, table.concat(lines))
end

---@return string source
local function c_devices()
  local fields = files.read "src/occupancy/occupancy.h":match "([^{]*occ_dims max_block.-)}":gsub("/%*.-%*/", "")
  local entries = tables.map(occ.devices "capability", function(device)
    local members = { ("    .carveout_count = %d,\n"):format(#device.carveouts) }
    for name in fields:gmatch "([%l_]+)[,;[]" do
      local value = device[name]
      value = type(value) == "table" and #value > 0 and "{" .. table.concat(value, ", ") .. "}"
        or type(value) ~= "table" and value
      members[#members + 1] = value and ("    .%s = %s,\n"):format(name, value) or nil
    end
    return ("  {%s, {\n%s  }},\n"):format(device.cc:gsub("%.", ", "), table.concat(members))
  end)
  return ([[
#include "occupancy/occupancy.h"

static const struct { int major, minor; occ_device device; } known[] = {
%s};

const occ_device *occ_capability(int major, int minor) {
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].major == major && known[i].minor == minor)
      return &known[i].device;
  return NULL;
}
]]):format(table.concat(entries))
end

files.make_folder(arg[1])
for name, text in pairs {
  ["occlua.1"] = man_page(),
  ["occlua.bash"] = BASH:format(completions '    %s) words="%s" ;;\n'),
  ["occlua.zsh"] = ZSH:format(completions "  %s) flags=(%s) ;;\n"),
  ["init.lua"] = definitions(),
  ["devices.c"] = c_devices(),
} do
  files.write(arg[1] .. "/" .. name, text)
end
