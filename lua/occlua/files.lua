-- Paths, and whole files read and written. A path that starts with "occlua:" is built in.
local host = require "occlua.native.host"
local problem = require "occlua.problem"
local system = require "occlua.native.system"
local tables = require "occlua.tables"

local files = {}

local BUNDLED, LARGEST_FILE, PIECE = "occlua:", 1 << 31, 1 << 20

---@param path string
---@return string? inside the path among the embedded files, if it is one of theirs
function files.bundled(path)
  return path:sub(1, #BUNDLED) == BUNDLED and path:sub(#BUNDLED + 1) or nil
end

---@param path string
---@return string
function files.folder_of(path)
  return path:match "^(.+)/[^/]*$" or path:match "^/" or "."
end

---@param path string
---@return string
function files.name_of(path)
  return path:match "[^/]*$"
end

---@param path string
---@return string extension in lower case, with no dot
function files.extension_of(path)
  return (path:match "%.([^./]+)$" or ""):lower()
end

---@param folder string
---@param path string
---@return string path as seen from `folder`
function files.join(folder, path)
  if folder == "." or path:sub(1, 1) == "/" or files.bundled(path) then
    return path
  end
  return path == "." and folder or folder:gsub("/$", "") .. "/" .. path
end

---@param path string
---@param folder string
---@return string path from the folder; whole where the two share nothing but the root
function files.relative(path, folder)
  local whole, start, ups = system.realpath(path), system.realpath(folder), ""
  while whole and start and start ~= "/" do
    if (whole .. "/"):sub(1, #start + 1) == start .. "/" then
      return ((ups .. whole:sub(#start + 2)):gsub("/$", ""):gsub("^$", "."))
    end
    start, ups = files.folder_of(start), ups .. "../"
  end
  return whole or path
end

---@param path string
---@return "file"|"folder"|"other"|nil
function files.kind(path)
  local inside = files.bundled(path)
  if inside then
    return host.read(inside) and "file"
  end
  local found = system.stat(path)
  return found and found.kind
end

---@param path string
---@param folders string[]
---@return string path in the first of the folders that has it, or else in the first
function files.locate(path, folders)
  for _, folder in ipairs(folders) do
    if files.kind(files.join(folder, path)) then
      return files.join(folder, path)
    end
  end
  return files.join(folders[1], path)
end

---@return string folder of the user's running script
function files.script_folder()
  local frame = problem.user_frame()
  return files.folder_of(frame and frame.source:match "^@(.*)" or "")
end

---@param folder string whose modules `require` is to find first
function files.add_neighbours(folder)
  local whole = system.realpath(folder)
  if whole and not whole:find "[;?]" and not package.path:find(whole .. "/?.lua;", 1, true) then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(whole, whole, package.path)
    package.cpath = ("%s/?.so;%s"):format(whole, package.cpath)
  end
end

---@param words string? a message of Lua's io library, which may start with the path
---@return string
local function cause(words)
  return (tostring(words):gsub("^.*: ", ""))
end

---@param path string
---@param size integer
---@param most integer?
local function check_size(path, size, most)
  if size > (most or LARGEST_FILE) then
    problem.raise("can't read %s: it is past the limit of %d MiB", path, (most or LARGEST_FILE) >> 20)
  end
end

---What a lack of memory is most likely due to.
---@type { path: string?, size: integer }
files.largest_read = { size = 0 }

---@param path string for messages
---@param next_piece fun(): string?, string? nil at the end, or with a problem
---@param most integer? refuse more bytes
---@return string
function files.gather(path, next_piece, most)
  local pieces, size, largest = {}, 0, files.largest_read
  while true do
    local piece, wrong = next_piece()
    if not piece then
      return wrong and problem.raise("can't read %s: %s", path, cause(wrong)) or table.concat(pieces)
    end
    pieces[#pieces + 1], size = piece, size + #piece
    check_size(path, size, most)
    if size > largest.size then
      largest.path, largest.size = path, size
    end
  end
end

---@param path string "-" is standard input
---@param most integer? refuse a file of more bytes
---@return string
function files.read(path, most)
  local inside = files.bundled(path)
  if inside then
    return host.read(inside) or problem.raise("there is no bundled file %s", inside)
  elseif path == "-" then
    return files.gather("standard input", function() return io.stdin:read(PIECE) end, most)
  end
  local file <close>, wrong = io.open(path, "rb")
  if not file then
    return problem.raise("can't read %s: %s", path, cause(wrong))
  end
  check_size(path, (system.stat(path) or { size = 0 }).size, most)
  return files.gather(path, function() return file:read(PIECE) end, most)
end

---@param path string
---@return string start its first 8 KiB at least
function files.head(path)
  local file <close> = files.kind(path) == "file" and io.open(path, "rb") or nil
  return file and file:read(8192) or files.read(path)
end

---Reads UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark.
---@param path string
---@param most integer?
---@return string utf8
function files.read_text(path, most)
  return require("occlua.native.csv").decode(files.read(path, most))
end

---Lua source as `lua` reads it, in any of those encodings.
---@param path string
---@param most integer?
---@return string
function files.read_lua(path, most)
  return (files.read_text(path, most):gsub("^#[^\r\n]*", "", 1))
end

---@param path string of a plan or a strategy
---@return function chunk
function files.load_lua(path)
  local chunk, wrong = load(files.read_lua(path), "@" .. path, "t")
  if tostring(wrong):find "C stack overflow" then
    problem.raise("%s: it is nested more than 190 deep", path)
  end
  return chunk or problem.raise("%s", wrong)
end

---Writes a file that is either whole or untouched, whatever happens.
---@param path string
---@param content string|fun(write: fun(text: string))
---@param disposable boolean? it needn't outlast a power cut, so the disk isn't waited for
function files.write(path, content, disposable)
  ---@param ok any
  ---@param wrong string?
  ---@return any ok
  local function check(ok, wrong)
    return ok or problem.fail("can't write %s: %s", path, cause(wrong))
  end
  local old = system.stat(path)
  local direct = old and old.kind ~= "file" -- a pipe or a device, which can't be replaced
  if old and not direct and not disposable and (problem.try(files.head, path) or ""):find "^SQLite format 3\0" then
    problem.raise("%s is a store or another database, and isn't overwritten; choose another name", path)
  end
  local target = old and not direct and check(system.realpath(path)) or path
  local draft = direct and path
    or files.join(files.folder_of(target), (".occlua-%d-%x.tmp"):format(system.pid(), math.random(0)))
  local _ <close> = tables.on_close(function()
    if not direct then
      os.remove(draft)
    end
  end)
  local file <close> = check(io.open(draft, "wb"))
  if type(content) == "string" then
    check(file:write(content))
  else
    content(function(text) check(file:write(text)) end)
  end
  check(file:flush())
  if not direct then
    if not disposable then
      check(system.sync(file))
    end
    if old then
      system.chmod(draft, old.mode)
    end
    check(os.rename(draft, target))
  end
end

---Removes a file, or a folder with all in it. Links aren't followed.
---@param path string
function files.remove(path)
  if not os.remove(path) then
    for _, name in ipairs(system.list(path) or {}) do
      files.remove(path .. "/" .. name)
    end
    os.remove(path)
  end
end

---@param path string
---@return boolean exists whether the folder is there now
---@return string? why not
function files.make_folder(path)
  local wrong = "a file has its name"
  if not files.kind(path) and files.folder_of(path) ~= path then
    wrong = select(2, files.make_folder(files.folder_of(path))) or select(2, system.mkdir(path))
  end
  local exists = files.kind(path) == "folder"
  return exists, not exists and wrong or nil
end

---A new temporary folder, for a `<close>` variable.
---@return { path: string }
function files.scratch()
  local parent = (os.getenv "TMPDIR" or ""):match ".+" or "/tmp"
  local path, wrong = system.mkdtemp(parent .. "/occlua-")
  if not path then
    problem.fail("can't make a temporary folder in %s: %s", parent, wrong)
  end
  local function remove()
    files.remove(path)
  end
  return setmetatable({ path = path }, { __close = remove, __gc = remove })
end

return files
