-- Finds and runs the user's Lua, and words its errors. A trace shows the user's own functions, and never occlua's.
local files = require "occlua.base.files"
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local scripts = require "occlua.base.scripts"

local script = {}

local BUNDLED = "occlua:scripts/"
local MOST_FRAMES = 12 -- that a trace shows
local MOST_LEVELS = 200 -- of the stack that are searched for them

---@return string[] names of the bundled scripts
function script.bundled()
  local names = {}
  for _, path in ipairs(host.list()) do
    local name = path:match "^scripts/([^/]+)$"
    if name then
      table.insert(names, name)
    end
  end
  return names
end

---@param name string of a bundled script
---@return string summary its first line, which is a comment
function script.summary_of(name) return files.read(BUNDLED .. name):match "^%-%- ([^\n]*)" end

---Lets `require` find the rocks of `luarocks --local`; Lua itself knows the system's.
function script.find_rocks()
  local home = os.getenv "HOME"
  if not home or home:find "[;?]" then -- a search path can't hold those characters
    return
  end
  local sources = home .. "/.luarocks/share/lua/5.4"
  package.path = ("%s;%s/?.lua;%s/?/init.lua"):format(package.path, sources, sources)
  package.cpath = ("%s;%s/.luarocks/lib/lua/5.4/?.so"):format(package.cpath, home)
end

---@param name string
---@param commands string[] to suggest
---@return string path of the user's script, else of a bundled one
function script.find(name, commands)
  if name:find "%.cu$" then
    problem.usage("%s is CUDA, not a script; try 'occlua sweep_regs.lua %s'", name, name)
  end
  local kind = files.kind(name)
  if name == "-" or (kind and kind ~= "folder") then
    return name
  end
  local bundled = lists.find({ BUNDLED .. name, BUNDLED .. name .. ".lua" }, files.kind)
  if bundled then
    return bundled
  end
  local suggest = require "occlua.base.suggest" -- only here, as every start of the program loads this module
  local hint = suggest.hint(name, lists.concat(commands, script.bundled()))
  return problem.usage("%s is no command, file or bundled script%s", name, hint)
end

---@param code string
---@param name string the chunk's
---@param words string[] its arguments
---@return any returned
function script.run_text(code, name, words)
  local chunk, wrong = load(code, name, "t")
  if not chunk then
    return problem.fail("%s", wrong)
  end
  local returned = chunk(table.unpack(words))
  return returned
end

---Runs a script, which can `require` the modules beside it.
---@param path string "-" is standard input
---@param words string[] its arguments
function script.run(path, words)
  local code = scripts.read(path)
  if path ~= "-" and not paths.bundled(path) then
    scripts.add_module_folder(paths.folder_of(paths.absolute(path)))
  end
  local chunk_name = path == "-" and "=stdin" or "@" .. path
  local returned = script.run_text(code, chunk_name, words)
  if type(returned) == "table" and rawget(returned, "over") then
    problem.note("%s is a plan, and nothing was run; try 'occlua tune %s'", path, path)
  end
end

---@param raised any
---@return string
local function message_of(raised)
  local meta = getmetatable(raised)
  local has_own_text = type(meta) == "table" and meta.__tostring
  if type(raised) == "string" or type(raised) == "number" or has_own_text then
    return tostring(raised)
  end
  return ("(the error is a %s value)"):format(type(raised))
end

---@return debuginfo[] frames of the user's running functions, the innermost first
local function user_frames()
  local frames = {}
  for level = 1, MOST_LEVELS do
    local frame = debug.getinfo(level, "Sln")
    if not frame or #frames == MOST_FRAMES then
      break
    elseif problem.is_users(frame) then
      table.insert(frames, frame)
    end
  end
  return frames
end

---@param frame debuginfo
---@return string as "plan.lua:12:"
local function place_of(frame) return ("%s:%d:"):format(frame.short_src, frame.currentline) end

---@param frame debuginfo
---@return string
local function trace_line(frame)
  local inside = frame.name or "a function"
  if frame.what == "main" then
    inside = "the main chunk"
  end
  return ("   %s in %s"):format(place_of(frame), inside)
end

---A message handler. It adds a trace, unless the error is one of occlua's own or the trace would only repeat its place.
---@param raised any
---@return string
function script.describe_error(raised)
  local message = message_of(raised)
  if problem.status(raised) then
    return message
  end
  local frames = user_frames()
  if #frames == 1 and message:find(place_of(frames[1]), 1, true) then
    return message
  end
  return table.concat(lists.concat({ message }, lists.map(frames, trace_line)), "\n")
end

return script
