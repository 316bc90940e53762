-- Other programs. No shell is involved, so every argument stays as it is.
local files = require "occlua.base.files"
local paths = require "occlua.base.paths"
local process = require "occlua.native.process"
local system = require "occlua.native.system"

local shell = {}

---@param name string
---@return string? path of that program on the PATH
function shell.find(name)
  for folder in (os.getenv "PATH" or ""):gmatch "[^:]+" do
    local found = system.stat(paths.join(folder, name))
    if found and found.kind == "file" and found.mode & 73 ~= 0 then -- anyone's x bit
      return paths.join(folder, name)
    end
  end
end

---@param argv string[]
---@param subject string? what a message calls its output
---@return integer status minus the signal, if one ended it; 127 if it couldn't start
---@return string output with its errors
function shell.run(argv, subject)
  local child <close>, wrong = process.start(argv, false)
  if not child then
    return 127, ("can't run %s: %s"):format(argv[1], wrong)
  end
  local output = files.gather(subject or ("the output of " .. argv[1]), function() return child:read() end)
  return child:wait() or 127, output
end

---@param word string
---@return string quoted for a POSIX shell, where it needs that
function shell.quote(word)
  return word:find "^[%w_./:=,+@-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@return string command that started this process
function shell.command_line()
  local words, first = {}, 0
  local given = type(arg) == "table" and arg or {}
  while given[first - 1] do
    first = first - 1
  end
  for i = first, #given do
    words[#words + 1] = i == first and "occlua" or shell.quote(tostring(given[i]))
  end
  return table.concat(words, " ")
end

---Splits a command as a POSIX shell would, expanding nothing.
---@param line string
---@return string[]
function shell.split(line)
  local words, pieces, quote, at = {}, nil, nil, 1
  local function add(text)
    pieces = pieces or {}
    pieces[#pieces + 1] = text
  end
  while at <= #line do
    local character, following = line:sub(at, at), line:sub(at + 1, at + 1)
    if character == "\\" and (not quote or quote == '"' and following:find '["\\$`]') then
      add(following)
      at = at + 1
    elseif character == quote or not quote and character:find "['\"]" then
      add ""
      quote = not quote and character or nil
    elseif not quote and character:find "%s" then
      words[#words + 1], pieces = pieces and table.concat(pieces), nil
    else
      add(character)
    end
    at = at + 1
  end
  words[#words + 1] = pieces and table.concat(pieces)
  return words
end

return shell
