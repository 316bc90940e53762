-- A failed compile in words.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local problem = require "occlua.base.problem"
local sources = require "occlua.compile.sources"
local suggest = require "occlua.base.suggest"
local tables = require "occlua.base.tables"
local wrapper = require "occlua.compile.wrapper"

local explain = {}

local MOST_LINES, MOST_KERNELS = 30, 40

---@param line string
---@return boolean
local function is_error(line)
  return (line:find "[:)] +[%a ]*error[ :]" or line:find "^%a+ +fatal" or line:find "^%a+ +error") ~= nil
end

---@param log string
---@return string[]
local function lines_of(log)
  local lines = {}
  for line in log:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

---@param log string
---@return string
function explain.first_error(log)
  return lists.filter(lines_of(log), is_error)[1] or log:match "[^\n]*"
end

---@param log string
---@return boolean whether the source is sound, and only a kernel's name was refused
function explain.blames_name(log)
  local first = explain.first_error(log)
  return first:find("^" .. wrapper.NAME) ~= nil or first:find "^__nv_name_map" ~= nil
end

---@param log string
---@return boolean whether another compiler would fail too
function explain.is_final(log)
  local first = explain.first_error(log)
  return (first:find "^ptxas" or first:find "static assertion failed") ~= nil or explain.blames_name(log)
end

---@param request occlua.Request
---@param log string? of a compile that succeeded
---@return string? words about a define that the source replaced
---@return string? name
function explain.overridden(request, log)
  for _, line in ipairs(log and log:find "redefin" and lines_of(log) or {}) do
    local name = line:match 'redefinition of macro "([%w_]+)"' or line:match "warning: [\"']([%w_]+)[\"'] redefined"
    if request.defines[name] then
      local file, number = line:match "^(.-)[(:](%d+)[):]"
      return ("%s:%s sets %s with #define, which overrides the value given"):format(file, number, name), name
    end
  end
end

local SHORTAGES = {
  "No space left on device", "Disk quota exceeded", "File too large", "File size limit", "[Oo]ut of memory",
  "OUT_OF_MEMORY", "Memory allocation failure", "Killed", "signal 9", "status %-9",
}

---@param words string a failure
---@return boolean whether the compiler ran out of disk or memory
function explain.blames_machine(words)
  return #lists.filter(SHORTAGES, function(pattern) return words:find(pattern) end) > 0
end

---@param request occlua.Request
---@param found occlua.Sources
---@param log string
---@return string hint about a define that replaces a word in a header
local function blame_define(request, found, log)
  local place, excerpt = log:match "([^\n]*)%(%d+%): error[^\n]*\n([^\n]*)"
  if not place or place == (request.file or "source.cu") then
    return ""
  end
  local line = math.tointeger(log:match "%((%d+)%): error") or 1
  local text = found.texts[place] or problem.try(files.read, place) or ""
  local lines = {}
  for each in text:gmatch "([^\n]*)\n" do
    lines[#lines + 1] = each
  end
  -- nvcc quotes the line after its macros were replaced.
  excerpt = table.concat(lines, "\n", math.min(math.max(1, line - 2), #lines + 1), math.min(line, #lines)) .. excerpt
  for _, name in ipairs(maps.keys(request.defines)) do
    if sources.mentions(excerpt, name:match "[%w_]+") then
      return (
        "\nThe define %s also replaces that word in the header %s. Rename it (to MY_%s, say), or pass it as "
        .. 'a template argument, as in kernel = "name<{%s}>".'
      ):format(name, place:match "[^/]*$", name, name)
    end
  end
  return ""
end

---@param found occlua.Sources
---@param log string
---@return string hint about a file's encoding, or a macro that the build would define
local function advise(found, log)
  for _, path in ipairs(maps.keys(found.texts)) do
    if found.texts[path]:find "^\xff\xfe" or found.texts[path]:find "^\xfe\xff" then
      return ("\n%s is UTF-16, which the compiler can't read; save it as UTF-8."):format(path)
    end
  end
  local name = explain.first_error(log):match 'identifier "([%w_]+)" is undefined'
  return name and ("\nIf your build defines %s, give it a value: -D %s=..., or defines."):format(name, name) or ""
end

---@param request occlua.Request
---@param found occlua.Sources
---@param log string
---@return string
function explain.failure(request, found, log)
  local lines, started = {}, false
  for _, line in ipairs(lines_of(log)) do
    started = started or is_error(line)
    local noise = line:find "^ptxas info" or line:find "bytes stack frame" or line:find "errors? detected in the comp"
    lines[#lines + 1] = started and not noise and line or nil
  end
  lines = #lines > 0 and lines or lines_of(log)
  local hint = blame_define(request, found, log)
  local shown = math.min(#lines, hint == "" and MOST_LINES or 1)
  return ("%s doesn't compile:\n%s%s%s"):format(
    request.file or "the source",
    table.concat(lines, "\n", 1, shown),
    shown < #lines and ("\n... and %d more lines"):format(#lines - shown) or "",
    hint ~= "" and hint or advise(found, log)
  )
end

---A template's many instances would hide the other kernels, so one stands for them.
---@param lines string[] sorted
---@return string[]
local function one_for_each_template(lines)
  local kept, stem, more = {}, nil, 0
  for _, line in ipairs(lines) do
    if stem and line:match "^[^<]*<" == stem then
      more = more + 1
      kept[#kept] = kept[#kept]:gsub(" %(and %d+ more%)$", "") .. (" (and %d more)"):format(more)
    else
      kept[#kept + 1], stem, more = line, line:match "^[^<]*<", 0
    end
  end
  return kept
end

---@param kernels { name: string }[]
---@param templates table<string, string> their parameters, by name
---@return string
local function listing(kernels, templates)
  local callables, counts = {}, {}
  for i, kernel in ipairs(kernels) do
    callables[i] = names.parts(kernel.name)
    counts[callables[i]] = (counts[callables[i]] or 0) + 1
  end
  local lines = {}
  for i, callable in ipairs(callables) do
    lines[i] = "\n   " .. (counts[callable] > 1 and kernels[i].name or callable)
  end
  table.sort(lines)
  lines = #lines > MOST_KERNELS and one_for_each_template(lines) or lines
  for _, name in ipairs(maps.keys(templates)) do
    lines[#lines + 1] = ("\n   %s<...> (a template: give its arguments, for %s)"):format(name, templates[name])
  end
  local rest = #lines > MOST_KERNELS and ("\n   ... and %d more"):format(#lines - MOST_KERNELS) or ""
  return table.concat(lines, "", 1, math.min(#lines, MOST_KERNELS)) .. rest
end

---Why a name, or the lack of one, picks no single kernel.
---@param place string the file
---@param wanted string?
---@param kernels { name: string, symbol: string }[] all that there are
---@param found occlua.Sources?
---@param log string? of the attempt to instantiate it
---@return string
function explain.no_kernel(place, wanted, kernels, found, log)
  local matches = wanted and names.match(wanted, kernels) or {}
  if #matches > 1 then
    return ("'%s' fits several kernels of %s; name one:%s"):format(wanted, place, listing(matches, {}))
  end
  local templates = found and sources.templates(found) or {}
  local all = listing(kernels, templates)
  if all == "" then
    return ("%s has no kernel"):format(place)
  elseif not wanted then
    return ("name the kernel (kernel = ..., or --kernel); %s has:%s"):format(place, all)
  end
  local stem = wanted:match "([%w_]+)%s*<"
  local near = suggest.nearest(wanted, tables.map(kernels, function(kernel) return (names.parts(kernel.name)) end))[1]
  local why = templates[stem]
      and log
      and " (" .. explain.first_error(log):gsub("^.-error: ", "") .. ")"
    or near and (" (did you mean '%s'?)"):format(near)
    or ""
  return ("%s has no kernel '%s'%s; it has:%s"):format(place, wanted, why, all)
end

return explain
