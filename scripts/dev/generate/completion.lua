-- Completion for bash and zsh: commands, bundled scripts, their flags, and the flags' choices.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local quote = require("occlua.base.shell").quote
local tables = require "occlua.base.tables"

local completion = {}

local DEVICES = lists.concat(
  tables.map(occ.devices "capability", function(device) return device.cc end),
  lists.filter(maps.keys(require("occlua.devices.builtin").products()), function(key) return not math.type(key) end)
)
-- Both scripts have the variable $devices.
local WORDS = {
  ["--device"] = "$devices",
  ["--strategy"] = table.concat(maps.keys(require "occlua.tune.strategies"), " "),
}
local ARGUMENTS = {
  devices = "$devices",
  bench = table.concat(tables.map(require "occlua.bench.suite", function(about) return about.name end), " "),
}

---@param command occlua.DescribedCommand
---@return { name: string, flag: occlua.Flag, words: string? }[] spellings of its flags, with the values to offer
local function spellings_of(command)
  local spellings = {}
  for _, flag in ipairs(command.flags) do
    for name in flag[1]:gmatch "%-%S+" do
      local words = flag.choices and table.concat(flag.choices, " ") or WORDS[name]
      spellings[#spellings + 1] = { name = name, flag = flag, words = words }
    end
  end
  return spellings
end

local BASH = [[
_occlua() {
  local flags= words= devices='%s' first=1 flag=$3
  while [ "${COMP_WORDS[first]}" = --profile ]; do first=$((first + 2)); done
  [ "$flag" = = ] && flag=${COMP_WORDS[COMP_CWORD - 2]}
  case ${COMP_WORDS[first]} in
%s  esac
  if [ "$COMP_CWORD" -eq $first ]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W '%s --help --version' -- "$2"
      compgen -o plusdirs -f -X '!*.lua' -- "$2")
  elif [ "${2:0:1}" = - ]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags --help" -- "$2")
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
  fi
}
complete -o default -F _occlua occlua
]]

---@param command occlua.DescribedCommand
---@return string
local function bash_case(command)
  local spellings, own = spellings_of(command), ARGUMENTS[command.name]
  local names = tables.map(spellings, function(spelling) return spelling.name end)
  local values = tables.map(spellings, function(spelling)
    return not spelling.flag.switch and ('    %s) words="%s" ;;\n'):format(spelling.name, spelling.words or "")
  end)
  return ("  %s)\n    flags='%s'\n    case $flag in\n%s    *) words=\"%s\" ;;\n    esac ;;\n"):format(
    command.name,
    table.concat(names, " "),
    table.concat(values),
    own or ""
  )
end

---@param commands occlua.DescribedCommand[]
---@return string
function completion.bash(commands)
  local names = tables.map(commands, function(command) return command.name end)
  local cases = table.concat(tables.map(commands, bash_case))
  return BASH:format(table.concat(DEVICES, " "), cases, table.concat(names, " "))
end

local ZSH = [[
#compdef occlua
while (( CURRENT > 3 )) && [ "$words[2]" = --profile ]; do
  words[2,3]=()
  (( CURRENT -= 2 ))
done
local name=$words[2]
local -a devices=(%s)
local -a names=(
%s)
if (( CURRENT == 2 )); then
  _describe command names
  _arguments --help --version '1:script:_files -g "*.lua"'
  return 0
fi
shift words
(( CURRENT-- ))
case $name in
%s*) _files ;;
esac
]]

---@param command occlua.DescribedCommand
---@return string
local function zsh_case(command)
  local own = ARGUMENTS[command.name]
  local specs = tables.map(spellings_of(command), function(spelling)
    local flag = spelling.flag
    local value = flag.switch and "" or ":value:" .. (spelling.words and "(" .. spelling.words .. ")" or "_files")
    local ending = flag.switch and "" or #spelling.name == 2 and "+" or "="
    local help = flag[2]:gsub("[][:]", "\\%0")
    return quote(("%s%s%s[%s]%s"):format(flag.count == "*" and "*" or "", spelling.name, ending, help, value))
  end)
  specs[#specs + 1] = quote(own and ("*:name:(%s)"):format(own) or "*:file:_files")
  return ("%s) _arguments --help \\\n  %s ;;\n"):format(command.name, table.concat(specs, " \\\n  "))
end

---@param commands occlua.DescribedCommand[]
---@return string
function completion.zsh(commands)
  local names = tables.map(
    commands,
    function(command) return ("  %s\n"):format(quote(command.name .. ":" .. command.spec.summary:match "^[^\n]*")) end
  )
  return ZSH:format(table.concat(DEVICES, " "), table.concat(names), table.concat(tables.map(commands, zsh_case)))
end

return completion
