-- The source files that line tables name: which are the user's, where they lie now, and their text. A file has text
-- only if it is there and has the size that it had at the build, so that no line of another version is shown.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local system = require "occlua.native.system"
local text = require "occlua.base.text"

local LARGEST_SOURCE = 64 << 20
local NANOSECONDS = 1000000000

-- Where toolkits and host compilers keep their headers, for a binary that was built on another machine.
local SYSTEM_HEADERS = {
  "^/usr/include/", "^/usr/lib/", "^/usr/local/cuda[^/]*/", "^/opt/cuda/", "/include/c%+%+/", "/lib/clang/",
  "/targets/[%w_]+%-linux/include/", "/bin/+%.%./+include/", "/nvidia/[%w_]+/include/", "/include/crt/",
  "/include/cccl/", "/include/cub/", "/include/thrust/", "/include/cuda/std/", "__nv_nvrtc_builtin_header",
}

---@class occlua.SourceFile
---@field path string as the rows give it: from the current folder if it lies under that
---@field lines string[]? nil where it is missing or has changed
---@field warning string? that it is missing, has changed, or may have

---How to find the files of one cubin.
---@class occlua.SourceOrigin
---@field texts table<string, string>? all that the compile read of the user's, where occlua made it
---@field main string? the path among those of the file that was compiled
---@field folder string? of the binary, where a file that has moved is looked for

---@class occlua.SourceFiles
---@field package origin occlua.SourceOrigin
---@field package built table<string, occlua.BuiltFile>
---@field package by_path table<string, occlua.SourceFile|false> false for a toolkit's header
local SourceFiles = {}
SourceFiles.__index = SourceFiles

---@param origin occlua.SourceOrigin
---@param built table<string, occlua.BuiltFile>
---@return occlua.SourceFiles
function SourceFiles.new(origin, built)
  return setmetatable({ origin = origin, built = built, by_path = {} }, SourceFiles)
end

---@param path string
---@return boolean
local function is_system_header(path)
  if paths.extension_of(path) == "cu" then
    return false
  elseif text.matches_any(path, SYSTEM_HEADERS) then
    return true
  end
  local include = path:match "^(.*/include)/"
  return include ~= nil and files.kind(include .. "/cuda_runtime.h") ~= nil
end

---@param path string
---@return string path from the current folder if it lies under that
local function shown_path(path)
  local relative = paths.relative(path, ".")
  if relative:find "^%.%./" then
    return paths.absolute(path)
  end
  return relative
end

---@param bytes string
---@param path string
---@return string[]? lines nil if it is no text
local function lines_of(bytes, path)
  local decoded = problem.try(files.decode, bytes, path)
  if not decoded then
    return nil
  end
  local lines = {}
  for line in (decoded:gsub("\r?\n$", "") .. "\n"):gmatch "([^\n]*)\n" do
    table.insert(lines, (line:gsub("\r$", "")))
  end
  return lines
end

---A compiler may know a file by a link, or by a copy in a folder that is gone.
---@param path string in the line tables
---@param origin occlua.SourceOrigin
---@return occlua.SourceFile? file if it is one that the compile read
local function among_texts(path, origin)
  local texts = origin.texts or {}
  local known = maps.keys(texts)
  local own = lists.find(known, function(each) return paths.absolute(each) == paths.absolute(path) end)
  if path == ".nv_debug_ptx_txt" then
    own = origin.main
  elseif not own and not files.kind(path) then
    own = lists.find(known, function(each) return paths.name_of(each) == paths.name_of(path) end)
  end
  return own and { path = shown_path(own), lines = lines_of(texts[own], own) }
end

---@param path string in the line tables
---@param size integer at the build
---@param folder string? of the binary
---@return string? path of a file with that name and size, beside the binary or in the current folder
local function find_moved(path, size, folder)
  local name = paths.name_of(path)
  return lists.find({ paths.join(folder or ".", name), name }, function(candidate)
    local status = system.stat(candidate)
    return status and status.kind == "file" and status.size == size
  end)
end

---@param path string in the line tables
---@param built occlua.BuiltFile
---@param folder string? of the binary
---@return occlua.SourceFile
local function from_disk(path, built, folder)
  if not files.kind(path) and built.size > 0 then
    path = find_moved(path, built.size, folder) or path
  end
  local file = { path = shown_path(path) }
  local bytes = files.kind(path) == "file" and problem.try(files.read, path, LARGEST_SOURCE)
  if not bytes then
    file.warning = ("%s is missing or can't be read, so its lines aren't shown."):format(file.path)
  elseif built.size > 0 and #bytes ~= built.size then
    file.warning = ("%s has changed since the build, so its lines aren't shown. The line numbers are the old file's.")
      :format(file.path)
  else
    file.lines = lines_of(bytes, path)
    local status = system.stat(path)
    if status and built.modified > 0 and status.modified // NANOSECONDS ~= built.modified then
      file.warning = ("%s has another date than at the build. If it was edited, the lines shown may be wrong.")
        :format(file.path)
    end
  end
  return file
end

---@param path string in the line tables
---@return occlua.SourceFile? file nil for a toolkit's header
function SourceFiles:open(path)
  if self.by_path[path] == nil then
    local file = among_texts(path, self.origin)
    if is_system_header(path) then
      file = nil
    elseif not file then
      file = from_disk(path, self.built[path] or { size = 0, modified = 0 }, self.origin.folder)
    end
    self.by_path[path] = file or false
  end
  return self.by_path[path] or nil
end

---@param frames { path: string, line: integer }[] the innermost first
---@return occlua.SourceFile? file of the first that is the user's
---@return integer? line
function SourceFiles:innermost(frames)
  for _, frame in ipairs(frames) do
    local file = frame.line > 0 and self:open(frame.path)
    if file then
      return file, frame.line
    end
  end
  return nil, nil
end

---@return string[] texts of all the user's files that are known
function SourceFiles:texts()
  local texts = lists.map(maps.keys(self.origin.texts or {}), function(path) return self.origin.texts[path] end)
  for _, path in ipairs(maps.keys(self.by_path)) do
    local file = self.by_path[path]
    if file and file.lines then
      table.insert(texts, table.concat(file.lines, "\n"))
    end
  end
  return texts
end

return SourceFiles
