-- The text that a compile reads: the file, and the headers that it may include from the user's
-- folders. Conditions are ignored, so this can hold too much but not too little.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local pack = require "occlua.base.pack"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local system = require "occlua.native.system"
local toolkit = require "occlua.compile.toolkit"

local sources = {}

---@class occlua.Sources
---@field texts table<string, string> by path, as the compiler sees it
---@field main string the text of the file itself
---@field key string changes with any of the texts, but not with where they lie
---@field stamps table<string, string> of each file, also of system headers that those include
---@field complete boolean false if a macro names an included file, which then is unknown
---@field tested table<string, string> names tested with #ifdef, #ifndef or defined(), and in which file
---@field fixed table<string, string> names that a #define sets and nothing tests, and in which file

local FOLDER_FLAGS = { "%-I", "%-isystem", "%-%-include%-path", "%-%-system%-include" }
local FILE_FLAGS = { "%-include", "%-%-pre%-include" }

---@param flags string[]
---@param patterns string[]
---@return string[] values of those flags
local function flag_values(flags, patterns)
  local found = {}
  for i, flag in ipairs(flags) do
    for _, pattern in ipairs(patterns) do
      local rest = flag:match("^" .. pattern .. "[= ]?(.*)")
      for item in (rest == "" and flags[i + 1] or rest or ""):gmatch "[^,]+" do
        found[#found + 1] = item
      end
    end
  end
  return found
end

---@param text string
---@return string
local function without_comments(text)
  return (text:gsub("\\\r?\n", ""):gsub("\n[ \t]*//[^\n]*", "\n"):gsub("\n[ \t]*/%*.-%*/", "\n"))
end

---@param found occlua.Sources
---@param path string
---@param include fun(name: string, quoted: boolean)
local function scan(found, path, include)
  local text = "\n" .. found.texts[path]:gsub("^\u{feff}", "")
  for name, rest in text:gmatch "\n[ \t]*#[ \t]*(%a+)([^\n]*)" do
    local opening, header = rest:match '^%s*(["<])([^">]+)'
    if name == "include" and header then
      include(header, opening == '"')
    elseif name == "include" then
      found.complete = false
    end
  end
  for name, rest in without_comments(text):gmatch "\n[ \t]*#[ \t]*(%a+)([^\n]*)" do
    local macro = rest:match "^%s*([%a_][%w_]*)"
    if macro and (name == "ifdef" or name == "ifndef" or name == "undef") then
      found.tested[macro] = path
    elseif macro and name == "define" then
      found.fixed[macro] = path
    end
    for tested in rest:gmatch "%f[%w_]defined[%s(]+([%a_][%w_]*)" do
      found.tested[tested] = path
    end
  end
end

---@param path string
---@return string
local function stamp_of(path)
  local found = system.stat(path)
  return found and found.size .. " " .. found.modified or ""
end

---@param found occlua.Sources
---@return string? path of a file that has changed since it was read
function sources.changed(found)
  for path, stamp in pairs(found.stamps) do
    if stamp_of(path) ~= stamp and found.texts[path] and problem.try(files.read, path) ~= found.texts[path] then
      return path
    end
  end
end

---@param request occlua.Request
---@return occlua.Sources
function sources.read(request)
  local path = request.file or "source"
  local stamps = request.file and { [path] = stamp_of(path) } or {}
  local main = request.source or files.read(path)
  local found = { texts = { [path] = main }, stamps = stamps, main = main, complete = true, tested = {}, fixed = {} }
  local standing = (os.getenv "NVCC_PREPEND_FLAGS" or "") .. " " .. (os.getenv "NVCC_APPEND_FLAGS" or "")
  local flags = lists.concat(request.flags, require("occlua.base.shell").split(standing))
  local folders = lists.concat(request.include, flag_values(flags, FOLDER_FLAGS))
  for folder in ((os.getenv "CPATH" or "") .. ":" .. (os.getenv "CPLUS_INCLUDE_PATH" or "")):gmatch "[^:]+" do
    folders[#folders + 1] = folder
  end
  local queue, order, seen = { path }, { { "", main } }, {}
  local function include(name, beside)
    local header = files.locate(name, lists.concat({ beside }, folders, { "occlua:kernels" }))
    local identity = system.realpath(header) or header
    if files.kind(header) ~= "file" then
      header = files.locate(name, lists.concat(toolkit.includes(), { "/usr/local/include", "/usr/include" }))
      stamps[header] = stamp_of(header)
    elseif not seen[identity] then
      seen[identity], stamps[header] = true, stamp_of(header)
      found.texts[header] = files.read(header)
      queue[#queue + 1], order[#order + 1] = header, { name, found.texts[header] }
    end
  end
  for _, name in ipairs(flag_values(flags, FILE_FLAGS)) do
    include(name, ".")
  end
  for _, next_path in ipairs(request.kind == "source" and queue or {}) do
    scan(found, next_path, function(name, quoted) include(name, quoted and paths.folder_of(next_path) or nil) end)
  end
  for name in pairs(found.tested) do
    found.fixed[name] = nil
  end
  found.key = pack.key(order)
  return found
end

---@return fun(request: occlua.Request): occlua.Sources read which reads each set of files once
function sources.reader()
  local scanned = {}
  return function(request)
    local name = table.concat(lists.concat({ request.file or request.source }, request.include, request.flags), "\0")
    scanned[name] = scanned[name] or sources.read(request)
    return scanned[name]
  end
end

---@param text string
---@param name string
---@return boolean whether the name stands in it as a whole word
function sources.mentions(text, name) return text:find("%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]") ~= nil end

---@param found occlua.Sources
---@return table<string, string> parameters of the kernel templates, which have no code until they are instantiated
function sources.templates(found)
  local templates = {}
  for _, text in pairs(found.texts) do
    for parameters, declaration in without_comments("\n" .. text):gmatch "template%s*(%b<>)([^{;]*)" do
      local plain = declaration:gsub("__[%w_]+__%s*%b()", "")
      local name = plain:find "__global__" and plain:match "([%w_]+)%s*%("
      if name then
        templates[name] = parameters:gsub("%s+", " ")
      end
    end
  end
  return templates
end

return sources
