-- Finds and runs the user's Lua, and words its errors.
local files = require "occlua.base.files"
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local scripts = require "occlua.base.scripts"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local script = {}

local MOST_FRAMES = 12

---@return string[] names of the bundled scripts
function script.bundled()
  return tables.map(host.list(), function(path) return path:match "^scripts/([^/]+)$" end)
end

---Lets `require` find the rocks of `luarocks --local`; Lua itself knows the system's.
function script.find_rocks()
  local home = os.getenv "HOME"
  if home and not home:find "[;?]" then
    package.path = package.path .. (";~/.luarocks/share/lua/5.4/?.lua;~/.luarocks/share/lua/5.4/?/init.lua")
      :gsub("~", { ["~"] = home })
    package.cpath = package.cpath .. ";" .. home .. "/.luarocks/lib/lua/5.4/?.so"
  end
end

---@param name string
---@param commands string[] to suggest
---@return string path of the user's script, else of a bundled one
function script.find(name, commands)
  local kind = files.kind(name)
  if name:find "%.cu$" then
    problem.usage("%s is CUDA, not a script; try 'occlua sweep_regs.lua %s'", name, name)
  elseif name == "-" or kind and kind ~= "folder" then
    return name
  end
  for _, path in ipairs { "occlua:scripts/" .. name, "occlua:scripts/" .. name .. ".lua" } do
    if files.kind(path) then
      return path
    end
  end
  return problem.usage("%s is no command, file or bundled script%s", name,
    require("occlua.base.suggest").hint(name, lists.concat(commands, script.bundled()))) --[[@as string]]
end

---@param code string
---@param name string the chunk's
---@param words string[]
---@return any returned
function script.run_text(code, name, words)
  local chunk, wrong = load(code, name, "t")
  if not chunk then
    problem.fail("%s", wrong)
  end
  return ((chunk --[[@as function]])(table.unpack(words)))
end

---@param path string "-" is standard input
---@param words string[]
function script.run(path, words)
  local code = scripts.read(path)
  if path ~= "-" and not paths.bundled(path) then
    scripts.add_module_folder(paths.folder_of(system.realpath(path) or path))
  end
  local returned = script.run_text(code, path == "-" and "=stdin" or "@" .. path, words)
  if type(returned) == "table" and rawget(returned, "over") then
    problem.note("%s is a plan, and nothing was run; try 'occlua tune %s'", path, path)
  end
end

---A message handler. It traces only the user's own functions, and those only when they are several.
---@param raised any
---@return string
function script.describe_error(raised)
  local meta = getmetatable(raised)
  local readable = type(raised) == "string" or type(raised) == "number" or type(meta) == "table" and meta.__tostring
  local lines = { readable and tostring(raised) or ("(the error is a %s value)"):format(type(raised)) }
  for level = 2, problem.status(raised) and 0 or 200 do
    local frame = debug.getinfo(level, "Sln")
    if not frame or #lines > MOST_FRAMES then
      break
    elseif problem.is_users(frame) then
      local inside = frame.what == "main" and "the main chunk" or frame.name or "a function"
      lines[#lines + 1] = ("   %s:%d: in %s"):format(frame.short_src, frame.currentline, inside)
    end
  end
  local placed = #lines == 2 and lines[1]:find(lines[2]:match "^%s*(.*:%d+:)", 1, true)
  return placed and lines[1] or table.concat(lines, "\n")
end

return script
