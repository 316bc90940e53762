-- One run of NVRTC or nvcc. Each gives a cubin, or none, and the compiler's log.
local files = require "occlua.base.files"
local knobs = require "occlua.compile.knobs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local rtc = require "occlua.native.rtc"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local toolkit = require "occlua.compile.toolkit"
local wrapper = require "occlua.compile.wrapper"

local backends = {}

---@class occlua.Attempt
---@field request occlua.Request
---@field sources occlua.Sources
---@field compiler occlua.Compiler
---@field kernels string[] to instantiate
---@field max_threads integer? see wrapper.unit

---@alias occlua.CompileStep fun(attempt: occlua.Attempt): string?, string

local SOURCE_NAME = "source.cu"

---@param request occlua.Request
---@return string[]
local function own_folders(request)
  return lists.filter(request.include, function(folder) return not paths.bundled(folder) end)
end

---The bundled headers that the source includes, and the source itself if it is in no file.
---@param attempt occlua.Attempt
---@return table<string, string> texts by the name that includes each
---@return string main how to include the source
local function unfiled(attempt)
  local request, texts = attempt.request, {}
  for path, text in pairs(attempt.sources.texts) do
    texts[paths.name_of(path)] = paths.bundled(path) and text or nil
  end
  if request.source then
    texts[SOURCE_NAME] = request.source
  end
  local file = request.file or SOURCE_NAME
  return texts, (request.source or paths.bundled(file)) and paths.name_of(file) or system.realpath(file) or file
end

---@param log string
---@param from string
---@param to string
---@return string
local function renamed(log, from, to) return (log:gsub(from:gsub("%p", "%%%0"), (to:gsub("%%", "%%%%")))) end

---@type occlua.CompileStep
function backends.nvrtc(attempt)
  local request, version = attempt.request, tonumber(attempt.compiler.version)
  local options = { "-arch=" .. request.arch, "--ptxas-options=-v" }
  -- A hit in NVRTC's own cache prints no log, and so no spills.
  options[#options + 1] = version >= 12.9 and "--no-cache" or nil
  for _, name in ipairs(maps.keys(request.defines)) do
    options[#options + 1] = ("-D%s=%s"):format(name, request.defines[name])
  end
  for _, folder in ipairs(lists.concat(own_folders(request), toolkit.includes())) do
    options[#options + 1] = "-I" .. folder
  end
  local texts, main = unfiled(attempt)
  local unmarked = version < 13 and attempt.sources.main:match "^\u{feff}(.*)" -- it refuses a byte-order mark
  if unmarked then
    texts[main], options[#options + 1] = unmarked, "-I" .. paths.folder_of(main)
  end
  local unit, headers =
    wrapper.unit(main, attempt.kernels, request.knobs.min_blocks, attempt.max_threads), maps.keys(texts)
  local output = rtc.compile(
    unit.text,
    wrapper.NAME,
    lists.concat(options, request.flags, knobs.flags(request.knobs)),
    headers,
    tables.map(headers, function(name) return texts[name] end),
    unit.expressions
  )
  local log = request.file and renamed(output.log, main, request.file) or output.log
  return output.image, log ~= "" and log or output.problem or ""
end

---nvcc hands its arguments to a shell, and splits them at commas. So defines go in a header, and
---a folder with an odd name is reached through a link.
---@param attempt occlua.Attempt
---@param folder string
---@return string[] arguments
---@return string main
local function write_unit(attempt, folder)
  local request, lines = attempt.request, {}
  local texts, main = unfiled(attempt)
  local arguments = { folder .. "/occlua_unit.cu" }
  for _, name in ipairs(maps.keys(request.defines)) do
    local flag = ("-D%s=%s"):format(name, request.defines[name])
    if (name == "NDEBUG" or name:find "^_") and flag:find "^[%w_=.-]+$" then
      arguments[#arguments + 1] = flag -- these steer the headers that nvcc includes before any of ours
    else
      lines[#lines + 1] = ("#define %s %s\n"):format(name, request.defines[name])
    end
  end
  local unit = wrapper.unit(main, attempt.kernels, request.knobs.min_blocks, attempt.max_threads)
  local kept = tables.map(unit.expressions, function(expression) return ("(void *)%s,\n"):format(expression) end)
  texts["occlua_unit.cu"] = table.concat(lines)
    .. unit.text
    .. ("void *occlua_kept[] = {\n%s0};\n"):format(table.concat(kept))
  for name, text in pairs(texts) do
    files.write(folder .. "/" .. name, text, true)
  end
  for i, path in ipairs(own_folders(request)) do
    local link = ("%s/include%d"):format(folder, i)
    arguments[#arguments + 1] = "-I"
      .. (
        shell.quote(path) == path and not path:find "," and path
        or system.symlink(system.realpath(path) or path, link) and link
        or path
      )
  end
  arguments[#arguments + 1] = "-I" .. folder
  return arguments, main
end

---@type occlua.CompileStep
function backends.nvcc(attempt)
  local request = attempt.request
  local scratch <close> = files.scratch()
  local output = scratch.path .. "/code.cubin"
  local arguments, main
  local arch = request.arch
  if request.kind == "ptx" then
    arch = attempt.sources.main:match("%.target%s+(" .. arch .. "[af])") or arch
    main = scratch.path .. "/code.ptx"
    files.write(main, (attempt.sources.main:gsub("^\u{feff}", ""):gsub("%z+$", "")), true)
    arguments = { main }
  else
    arguments, main = write_unit(attempt, scratch.path)
  end
  local flags = {}
  for _, flag in ipairs(request.flags) do -- "-Xptxas -O1" is two arguments
    flags = lists.concat(flags, flag:find "^%-%-?[%w-]+ " and shell.split(flag) or { flag })
  end
  local status, log = shell.run(
    lists.concat(
      { attempt.compiler.path, "-cubin", "-arch=" .. arch, "-Xptxas=-v", "-o", output },
      flags,
      knobs.flags(request.knobs),
      arguments
    )
  )
  log = renamed(request.file and renamed(log, main, request.file) or log, scratch.path .. "/", "")
  if status ~= 0 or not files.kind(output) then
    return nil, log ~= "" and log or ("nvcc wrote no cubin, and ended with status %d"):format(status)
  end
  return files.read(output), log
end

return backends
