-- Completion for bash and zsh: commands, bundled scripts, their flags, and the flags' choices.
local builtin = require "occlua.devices.builtin"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local shell = require "occlua.base.shell"
local strategies = require "occlua.tune.strategies"
local suite = require "occlua.bench.suite"

local completion = {}

---@param items { name: string }[]
---@return string names with blanks between
local function names_of(items)
  return table.concat(lists.map(items, function(item) return item.name end), " ")
end

---@return string names of the compute capabilities and the products, with blanks between
local function device_names()
  local capabilities = lists.map(occ.devices "capability", function(device) return device.cc end)
  local products = lists.filter(maps.keys(builtin.products()), function(key) return type(key) == "string" end)
  return table.concat(lists.concat(capabilities, products), " ")
end

-- The words to offer after a flag, and as a command's own argument. Both scripts have the variable $devices.
local FLAG_WORDS = { ["--device"] = "$devices", ["--strategy"] = table.concat(maps.keys(strategies), " ") }
local ARGUMENT_WORDS = { devices = "$devices", bench = names_of(suite) }

---One way to write a flag, such as -D or --define.
---@class occlua.FlagSpelling
---@field name string
---@field flag occlua.Flag
---@field words string? to offer as its value

---@param command occlua.DescribedCommand
---@return occlua.FlagSpelling[]
local function spellings_of(command)
  local spellings = {}
  for _, flag in ipairs(command.flags) do
    for name in flag[1]:gmatch "%-%S+" do
      local words = FLAG_WORDS[name]
      if flag.choices then
        words = table.concat(flag.choices, " ")
      end
      table.insert(spellings, { name = name, flag = flag, words = words })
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

local BASH_CASE = [[
  %s)
    flags='%s'
    case $flag in
%s    *) words="%s" ;;
    esac ;;
]]

---@param command occlua.DescribedCommand
---@return string
local function bash_case(command)
  local spellings = spellings_of(command)
  local value_cases = {}
  for _, spelling in ipairs(spellings) do
    if not spelling.flag.switch then
      table.insert(value_cases, ('    %s) words="%s" ;;\n'):format(spelling.name, spelling.words or ""))
    end
  end
  local argument_words = ARGUMENT_WORDS[command.name] or ""
  return BASH_CASE:format(command.name, names_of(spellings), table.concat(value_cases), argument_words)
end

---@param commands occlua.DescribedCommand[]
---@return string
function completion.bash(commands)
  local cases = lists.map(commands, bash_case)
  return BASH:format(device_names(), table.concat(cases), names_of(commands))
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

---@param words string?
---@return string action of zsh's _arguments that offers them, or else files
local function zsh_action(words)
  if words then
    return "(" .. words .. ")"
  end
  return "_files"
end

---@param spelling occlua.FlagSpelling
---@return string specification for zsh's _arguments
local function zsh_flag(spelling)
  local flag = spelling.flag
  local repeats = flag.count == "*" and "*" or ""
  local help = flag[2]:gsub("[][:]", "\\%0")
  if flag.switch then
    return ("%s%s[%s]"):format(repeats, spelling.name, help)
  end
  local joint = #spelling.name == 2 and "+" or "=" -- as in -Ifolder, and --include=folder
  return ("%s%s%s[%s]:value:%s"):format(repeats, spelling.name, joint, help, zsh_action(spelling.words))
end

---@param command occlua.DescribedCommand
---@return string
local function zsh_case(command)
  local specifications = lists.map(spellings_of(command), zsh_flag)
  local words = ARGUMENT_WORDS[command.name]
  table.insert(specifications, ("*:%s:%s"):format(words and "name" or "file", zsh_action(words)))
  local quoted = lists.map(specifications, shell.quote)
  return ("%s) _arguments --help \\\n  %s ;;\n"):format(command.name, table.concat(quoted, " \\\n  "))
end

---@param command occlua.DescribedCommand
---@return string line with its name and the first line of its summary
local function zsh_name(command)
  local title = command.spec.summary:match "^[^\n]*"
  return ("  %s\n"):format(shell.quote(command.name .. ":" .. title))
end

---@param commands occlua.DescribedCommand[]
---@return string
function completion.zsh(commands)
  local names = lists.map(commands, zsh_name)
  local cases = lists.map(commands, zsh_case)
  return ZSH:format(device_names(), table.concat(names), table.concat(cases))
end

return completion
