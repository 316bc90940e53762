-- The reference of the command line, as a man page and as Markdown.
local cli = require "occlua.cli"
local flags = require "occlua.command.flags"
local occ = require "occlua"
local tables = require "occlua.base.tables"

local manual = {}

local STATUSES = {
  { "0", "done" },
  { "1", "the job or the script failed, or a gate tripped" },
  { "2", "wrong usage, or input that can't be read" },
  { "130", "stopped by Ctrl-C" },
  { "141", "the output was a pipe, and its reader left" },
}
local VARIABLES = {
  { "CUDA_HOME", "the toolkit's folder" },
  { "OCCLUA_PROFILES", "folders of profiles, with colons between" },
  { "XDG_CACHE_HOME", "where compiled code is kept; ~/.cache by default" },
  { "OCCLUA_CACHE_MB", "the most that is kept there; 1024 by default, and 0 turns it off" },
  { "CUDA_VISIBLE_DEVICES, NO_COLOR, COLUMNS, TMPDIR", "as usual" },
}
local OUTPUT = "Results go to standard output. Progress, warnings and, with any format but table, plots and advice go "
  .. "to\nstandard error."

---@param command occlua.DescribedCommand
---@return [string, string][] entries each flag as it is typed, and its help
local function entries_of(command)
  return tables.map(command.flags, function(flag)
    local is_named, value = flag[1]:find "^%-", flags.value_name(flag)
    local typed = is_named and flag[1]:gsub(" ", ", ") .. (flag.switch and "" or " " .. value) or value
    return { typed, flags.help(flag) .. (is_named and flag.count == "*" and "; it can be repeated" or "") }
  end)
end

---@param words string
---@return string
local function roff(words)
  return (words:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("'", "\\(aq"):gsub("\n\n", "\n.PP\n"):gsub("\n +", "\n.br\n"))
end

---@param entries [string, string][]
---@return string
local function roff_list(entries)
  local function item(entry) return (".TP\n.B %s\n%s"):format(roff(entry[1]), roff(entry[2])) end
  return table.concat(tables.map(entries, item), "\n")
end

---@param summary string whose first line is a title
---@return string
local function as_sentences(summary) return (summary:gsub("^[^\n]*", "%0.", 1)) end

---@param commands occlua.DescribedCommand[]
---@return string
function manual.man_page(commands)
  local date = os.date("!%Y-%m-%d", math.tointeger(os.getenv "SOURCE_DATE_EPOCH"))
  local lines = {
    ('.TH OCCLUA 1 %s "occlua %s"'):format(date, occ.version),
    ".SH NAME\nocclua \\- predict occupancy, and time and tune CUDA kernels",
    ".SH SYNOPSIS\n.B occlua\n[options] [SCRIPT [ARGS] | \\-]\n.br\n.B occlua\nCOMMAND [ARGS]",
    ".SH DESCRIPTION\nocclua runs a command, or a Lua 5.4 script from the current folder or else a bundled one.",
    roff(OUTPUT),
    ".SH OPTIONS\n" .. roff_list(cli.options),
    ".SH COMMANDS",
  }
  for _, command in ipairs(commands) do
    lines[#lines + 1] = (".SS %s\n%s\n%s\n.PP\nExample: %s"):format(
      roff(flags.usage(command.spec)),
      roff(as_sentences(command.spec.summary)),
      roff_list(entries_of(command)),
      roff(command.spec.example)
    )
  end
  lines[#lines + 1] = (".SH ENVIRONMENT\n%s\n.SH EXIT STATUS\n%s\n"):format(roff_list(VARIABLES), roff_list(STATUSES))
  return table.concat(lines, "\n")
end

---@param heading string
---@param entries [string, string][]
---@return string
local function markdown_table(heading, entries)
  local rows = tables.map(entries, function(entry)
    local meaning = entry[2]:gsub("[<*]", "\\%0")
    return ("| `%s` | %s |\n"):format(entry[1]:gsub("|", "\\|"), meaning)
  end)
  return ("| %s | Meaning |\n| --- | --- |\n%s"):format(heading, table.concat(rows))
end

---@param commands occlua.DescribedCommand[]
---@return string
function manual.markdown(commands)
  local parts = {
    "<!-- `make docs` writes this page from the commands' own flags. -->\n\n# The command line\n",
    "`occlua COMMAND` runs a command, and `occlua SCRIPT` a [script](scripts.md). Each has a `--help`.\n" .. OUTPUT,
    "\n" .. markdown_table("Before a script", cli.options),
    markdown_table("Exit status", STATUSES),
    markdown_table("Variable", VARIABLES),
  }
  for _, command in ipairs(commands) do
    parts[#parts + 1] = ("## %s\n\n`%s`\n\n%s\n\n%s\nExample: `%s`\n"):format(
      command.name,
      flags.usage(command.spec),
      as_sentences(command.spec.summary):gsub("\n   (%S+) +", "\n- `%1`: "),
      markdown_table("Argument", entries_of(command)),
      command.spec.example
    )
  end
  return table.concat(parts, "\n")
end

return manual
