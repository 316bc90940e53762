-- The command line: a subcommand, a script, or the prompt.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local script = require "occlua.cli.script"
local tables = require "occlua.base.tables"

local cli = {}

---Each is a module of this folder, with a `spec` for occ.command and a function `run`.
cli.commands = { "calc", "devices", "inspect", "diff", "bench", "init", "tune", "results", "merge", "verify", "doctor" }

---@param name string
---@return { spec: occlua.Command, run: function }
function cli.module(name) return (require("occlua.cli." .. (name == "init" and "draft" or name))) end

---What may come before a script.
---@type [string, string][]
cli.options = {
  { "-e CODE", "run a line of Lua" },
  { "-i", "enter the prompt afterwards, as with no arguments" },
  { "-", "run standard input" },
  { "--profile FILE", "load the devices of a profile" },
  { "-h, --help", "show the help; each command and script has its own" },
  { "-v, --version", "show the version" },
}

local HELP = [[
Usage: occlua [-e CODE]... [-i] [--profile FILE]... [SCRIPT [ARGS] | -]
       occlua COMMAND [ARGS]

How should this kernel be launched? occlua predicts occupancy, times kernels and tunes them.
It runs Lua 5.4 scripts, which reach all of it through require "occlua".

Commands:
%s

Bundled scripts:
%s

Options:
%s

Example:
   occlua sweep_regs.lua my_kernel.cu --device h100
]]

local function print_help()
  local function lines(entries)
    local worded = tables.map(entries, function(entry) return ("   %-19s %s"):format(entry[1], entry[2]) end)
    return table.concat(worded, "\n")
  end
  local commands = tables.map(
    cli.commands,
    function(name) return { name, cli.module(name).spec.summary:match "^[^\n]*" } end
  )
  local scripts = tables.map(
    script.bundled(),
    function(name) return { name, files.read("occlua:scripts/" .. name):match "^%-%- ([^\n]*)" } end
  )
  io.stdout:write(HELP:format(lines(commands), lines(scripts), lines(cli.options)))
end

---@class occlua.Invocation
---@field chunks string[] given with -e
---@field profiles string[]
---@field interactive boolean?
---@field answer function? prints what was asked for, and nothing is run
---@field first integer where the script or command stands

---@param argv string[]
---@return occlua.Invocation
local function read_options(argv)
  local call = { chunks = {}, profiles = {}, first = 1 }
  local function value_of(flag)
    call.first = call.first + 1
    return argv[call.first] or problem.usage("%s needs a value", flag)
  end
  while argv[call.first] and argv[call.first]:find "^%-." do
    local word = argv[call.first]
    if word == "--" then
      call.first = call.first + 1
      break
    elseif word:find "^%-e" then
      table.insert(call.chunks, word:match "^%-e(.+)" or value_of(word))
    elseif word == "--profile" or word:find "^%-%-profile=" then
      table.insert(call.profiles, word:match "=(.*)" or value_of(word))
    elseif word == "-i" then
      call.interactive = true
    elseif word == "-h" or word == "--help" then
      call.answer = print_help
    elseif word == "-v" or word == "--version" then
      call.answer = function() print("occlua " .. require "occlua.base.version") end
    else
      problem.usage("unknown option '%s'\nTry 'occlua --help'.", word)
    end
    call.first = call.first + 1
  end
  return call
end

---@param name string
---@param words string[]
---@return integer? status
local function run_named(name, words)
  if lists.positions(cli.commands)[name] then
    local module = cli.module(name)
    return module.run(require("occlua.command").read(module.spec, words))
  elseif name == "help" then
    return words[1] and run_named(words[1], { "--help" }) or print_help()
  end
  script.run(script.find(name, cli.commands), words)
end

---@param argv string[]
---@return integer? status
local function dispatch(argv)
  if argv[1] ~= "calc" or table.concat(argv, " "):find "%-%-batch" then -- a calculation ends before garbage matters
    collectgarbage "restart"
  end
  if argv[1] == "--worker" then
    return require("occlua.cli.worker")(argv[2])
  end
  local call = read_options(argv)
  if call.answer then
    return call.answer()
  end
  local name = argv[call.first]
  _G.arg = table.move(argv, 0, #argv, name and -call.first or 0, {})
  for _, path in ipairs(call.profiles) do
    require("occlua.devices").load(path)
  end
  for _, chunk in ipairs(call.chunks) do
    script.run_text(chunk, "=(command line)", {})
  end
  local status = name and run_named(name, table.move(argv, call.first + 1, #argv, 1, {}))
  local idle = not name and #call.chunks == 0
  if call.interactive or idle and require("occlua.native.terminal").width(0) then
    require("occlua.cli.repl")()
  elseif idle then
    script.run("-", {})
  end
  return status
end

---@return string
local function lack_of_memory()
  collectgarbage()
  local largest = files.largest_read
  local cause = ("; the largest input was %s, of which %d MiB were read"):format(largest.path, largest.size >> 20)
  return "not enough memory" .. (largest.size >= 1 << 20 and cause or "")
end

---@param argv string[] with the program at 0
---@return integer status
---@return boolean? holds_nothing no finalizer has work to do, so the state needn't be freed piece by piece
function cli.main(argv)
  script.find_rocks()
  local ok, result = xpcall(dispatch, script.describe_error, argv)
  if ok then
    return result or 0, argv[1] == "calc" or argv[1] == "inspect" or argv[1] == "diff"
  end
  io.stdout:flush()
  local ran_out = tostring(result):gsub("^occlua:%S+ ", ""):find "^not enough memory"
  io.stderr:write("occlua: ", ran_out and lack_of_memory() or result, "\n")
  return problem.status(result) or 1
end

return cli
