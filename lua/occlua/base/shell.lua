-- Other programs. No shell is involved, so every argument stays as it is.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local process = require "occlua.native.process"
local system = require "occlua.native.system"

local shell = {}

local ANY_EXECUTE_BIT = tonumber("111", 8)
local CANT_START = 127

---@param name string
---@return string? path of that program on the PATH
function shell.find(name)
  for folder in (os.getenv "PATH" or ""):gmatch "[^:]+" do
    local path = paths.join(folder, name)
    local status = system.stat(path)
    if status and status.kind == "file" and (status.mode & ANY_EXECUTE_BIT) ~= 0 then
      return path
    end
  end
  return nil
end

---Runs a program to its end.
---@param argv string[]
---@return integer status minus the signal, if one ended it; 127 if it couldn't start
---@return string output with its errors
function shell.run(argv)
  local child <close>, wrong = process.start(argv, false)
  if not child then
    return CANT_START, ("can't run %s: %s"):format(argv[1], wrong)
  end
  local output = files.gather("the output of " .. argv[1], function() return child:read() end)
  return child:wait() or CANT_START, output
end

---@class occlua.FinishedRun
---@field status integer as `shell.run` gives it
---@field output string

---Runs several programs at the same time, each to its end.
---@param commands string[][]
---@return occlua.FinishedRun[] runs in the same order
function shell.run_together(commands)
  local runs, running, place_of, pieces_of = {}, {}, {}, {}
  for i, argv in ipairs(commands) do
    local child, wrong = process.start(argv, false)
    if child then
      table.insert(running, child)
      place_of[child], pieces_of[child] = i, {}
    else
      runs[i] = { status = CANT_START, output = ("can't run %s: %s"):format(argv[1], wrong) }
    end
  end
  while #running > 0 do
    for child in pairs(process.poll(running, math.huge)) do
      local piece = child:read()
      if piece then
        table.insert(pieces_of[child], piece)
      else
        runs[place_of[child]] = { status = child:wait() or CANT_START, output = table.concat(pieces_of[child]) }
        running = lists.filter(running, function(each) return each ~= child end)
      end
    end
  end
  return runs
end

---@param word string
---@return string quoted for a POSIX shell, where it needs that
function shell.quote(word)
  if word:find "^[%w_./:=,+@-]+$" then
    return word
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@return string command that started this process
function shell.command_line()
  local words = { "occlua" }
  if type(arg) == "table" then
    local program_index = 0 -- a script's name is at 0, and what stood before it is below that
    while arg[program_index - 1] do
      program_index = program_index - 1
    end
    for i = program_index + 1, #arg do
      table.insert(words, shell.quote(tostring(arg[i])))
    end
  end
  return table.concat(words, " ")
end

---@param character string the one after a backslash
---@param open_quote string?
---@return boolean whether the backslash escapes it, and doesn't stand for itself
local function is_escaped(character, open_quote)
  if not open_quote then
    return true
  end
  return open_quote == '"' and character:find '["\\$`]' ~= nil
end

---Splits a command as a POSIX shell would, expanding nothing.
---@param line string
---@return string[]
function shell.split(line)
  local words = {}
  local pieces = {} -- of the word that is being read
  local function end_word()
    if #pieces > 0 then
      table.insert(words, table.concat(pieces))
      pieces = {}
    end
  end

  local open_quote = nil
  local at = 1
  while at <= #line do
    local character, following = line:sub(at, at), line:sub(at + 1, at + 1)
    if character == "\\" and is_escaped(following, open_quote) then
      table.insert(pieces, following)
      at = at + 1
    elseif character == open_quote then
      open_quote = nil
    elseif open_quote then
      table.insert(pieces, character)
    elseif character:find "['\"]" then
      open_quote = character
      table.insert(pieces, "") -- empty quotes make a word too
    elseif character:find "%s" then
      end_word()
    else
      table.insert(pieces, character)
    end
    at = at + 1
  end
  end_word()
  return words
end

return shell
