-- The user's own Lua files: where the running one lies, and how another is read.
local files = require "occlua.base.files"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local system = require "occlua.native.system"

local scripts = {}

---@return string folder of the user's running script
function scripts.folder()
  local frame = problem.user_frame()
  local path = frame and frame.source:match "^@(.*)"
  return paths.folder_of(path or "")
end

---Makes `require` look in a folder first.
---@param folder string
function scripts.add_module_folder(folder)
  local absolute = system.realpath(folder)
  if not absolute or absolute:find "[;?]" then -- a search path can't hold those characters
    return
  end
  if not package.path:find(absolute .. "/?.lua;", 1, true) then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(absolute, absolute, package.path)
    package.cpath = ("%s/?.so;%s"):format(absolute, package.cpath)
  end
end

---Lua source as `lua` reads it: without a first line that starts with #.
---@param path string
---@param most_bytes integer?
---@return string
function scripts.read(path, most_bytes)
  return (files.read_text(path, most_bytes):gsub("^#[^\r\n]*", "", 1))
end

---@param path string of a plan or a strategy
---@return function chunk
function scripts.load(path)
  local chunk, wrong = load(scripts.read(path), "@" .. path, "t")
  if chunk then
    return chunk
  elseif tostring(wrong):find "C stack overflow" then
    problem.raise("%s: it is nested more than 190 deep", path)
  end
  return problem.raise("%s", wrong)
end

return scripts
