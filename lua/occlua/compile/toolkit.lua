-- Finds the CUDA toolkit's compilers and headers, on first use.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local rtc = require "occlua.native.rtc"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local toolkit = {}

toolkit.ADVICE = "install the CUDA toolkit (https://developer.nvidia.com/cuda-downloads), or set CUDA_HOME to its "
  .. (rtc.compile and "folder" or "folder, and build occlua again ('make demo' fetches one)")

---@class occlua.Compiler
---@field name "nvrtc"|"nvcc"
---@field path string
---@field version string as "13.0"
---@field architectures integer[] as 90

---@generic T
---@param f fun(): T
---@return fun(): T
local function once(f)
  local known, result = false, nil
  return function()
    if not known then
      result, known = f(), true
    end
    return result
  end
end

---@return string? folder the toolkit that the user chose, and then no other of the system's is tried
local function chosen_root() return (os.getenv "CUDA_HOME" or ""):match ".+" end

---@return string? folder the toolkit that `make` fetched, in the build or under the prefix
local function own_root()
  local home = paths.folder_of(system.realpath "/proc/self/exe" or "/")
  local root = files.locate("cuda", { home, paths.folder_of(home) .. "/lib/occlua" })
  return files.kind(root) == "folder" and root or nil
end

---@type fun(): string[]
local roots = once(function()
  if chosen_root() then
    return { chosen_root(), own_root() }
  end
  local nvcc = shell.find "nvcc"
  local candidates = {
    own_root() or "",
    os.getenv "CUDA_PATH" or "",
    nvcc and paths.folder_of(paths.folder_of(system.realpath(nvcc) or nvcc)) or "",
    "/usr/local/cuda",
    "/opt/cuda",
    os.getenv "CONDA_PREFIX" or "",
  }
  return lists.filter(candidates, function(root) return root ~= "" end)
end)

---@param root string
---@param names string[]
---@return string[] folders that exist, also under the toolkit's targets
local function folders_in(root, names)
  local places, folders = { root }, {}
  for _, target in ipairs(system.list(root .. "/targets") or {}) do
    places[#places + 1] = root .. "/targets/" .. target
  end
  for _, place in ipairs(places) do
    for _, name in ipairs(names) do
      folders[#folders + 1] = files.kind(place .. "/" .. name) == "folder" and place .. "/" .. name or nil
    end
  end
  return folders
end

local LIBRARIES = { "libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12" }

---@type fun(): occlua.Compiler?
toolkit.nvrtc = once(function()
  local candidates = {}
  for _, root in ipairs(roots()) do
    for _, folder in ipairs(folders_in(root, { "lib64", "lib" })) do
      for _, name in ipairs(LIBRARIES) do
        candidates[#candidates + 1] = files.kind(folder .. "/" .. name) and folder .. "/" .. name or nil
      end
    end
  end
  for _, path in ipairs(lists.concat(candidates, not chosen_root() and LIBRARIES or nil)) do
    local found = rtc.open(path)
    if found then
      return {
        name = "nvrtc",
        path = path,
        version = found.major .. "." .. found.minor,
        architectures = found.architectures,
      }
    end
  end
  return nil
end)

---@type fun(): occlua.Compiler?
toolkit.nvcc = once(function()
  for _, root in ipairs(roots()) do
    local path = root .. "/bin/nvcc"
    local version = files.kind(path) and select(2, shell.run { path, "--version" }):match "release (%d+%.%d+)"
    if version then
      local architectures = {}
      for digits in select(2, shell.run { path, "--list-gpu-code" }):gmatch "sm_(%d+)" do
        architectures[#architectures + 1] = tonumber(digits)
      end
      return { name = "nvcc", path = path, version = version, architectures = architectures }
    end
  end
  return nil
end)

---The folders that nvcc searches by itself, and NVRTC has to be told.
---@type fun(): string[]
toolkit.includes = once(function()
  for _, root in ipairs(roots()) do
    for _, folder in ipairs(folders_in(root, { "include" })) do
      if files.kind(folder .. "/cuda_runtime.h") then
        return { folder, files.kind(folder .. "/cccl") and folder .. "/cccl" or nil }
      end
    end
  end
  return {}
end)

---The compilers' versions, and all else outside a request that changes what they make.
---@type fun(): { versions: string, setup: table }
toolkit.identity = once(function()
  local setup, versions = { toolkit.includes() }, {}
  for _, compiler in ipairs(tables.map({ "nvrtc", "nvcc" }, function(name) return toolkit[name]() end)) do
    versions[#versions + 1] = compiler.name .. " " .. compiler.version
    setup[compiler.name] = { system.realpath(compiler.path), (system.stat(compiler.path)) }
  end
  for _, name in ipairs { "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN" } do
    versions[#versions + 1] = os.getenv(name)
  end
  setup.host = system.stat(shell.find "gcc" or "")
  return { versions = table.concat(versions, ", "), setup = setup }
end)

---@param name "nvrtc"|"nvcc"
---@param arch string
---@return occlua.Compiler? compiler if it is there and takes that architecture
---@return string? problem
function toolkit.find(name, arch)
  local compiler = toolkit[name]()
  local title = name == "nvrtc" and "NVRTC" or name
  if not compiler then
    return nil, ("%s wasn't found: %s"):format(title, toolkit.ADVICE)
  elseif not lists.positions(compiler.architectures)[tonumber(arch:match "%d+")] then
    return nil,
      ("%s %s doesn't compile for %s (it takes sm_%d to sm_%d)"):format(
        title,
        compiler.version,
        arch,
        math.min(table.unpack(compiler.architectures)),
        math.max(table.unpack(compiler.architectures))
      )
  end
  return compiler
end

return toolkit
