-- occ.doctor: what this machine has of what occlua can use.
local Table = require "occlua.table"
local cache = require "occlua.compile.cache"
local files = require "occlua.base.files"
local gpus = require "occlua.gpu"
local lists = require "occlua.base.lists"
local shell = require "occlua.base.shell"
local tables = require "occlua.base.tables"
local toolkit = require "occlua.compile.toolkit"

local doctor = {}

---@class occlua.Finding
---@field part string
---@field found string
---@field ok boolean
---@field advice string? for a gap

---@param part string
---@param found string|false|nil
---@param advice string? what to do if it is missing
---@param flaw string|false|nil what to do although it is there
---@return occlua.Finding
local function finding(part, found, advice, flaw)
  local gap = not found and advice or flaw or nil
  return { part = part, found = found or "none", ok = gap == nil, advice = gap }
end

---@return occlua.Finding[]
local function of_runtime()
  local runtime, count, why, is_outdated = select(2, gpus.versions()), gpus.count()
  local built = require "occlua.base.version" .. (runtime and ", built with CUDA " .. runtime or ", built without CUDA")
  local no_driver = "predicting and compiling work without it; to run kernels, install NVIDIA's driver"
  return {
    finding("occlua", built, nil, not runtime and "this is the calculator alone; " .. toolkit.ADVICE),
    finding("driver", gpus.driver(), runtime and no_driver or "this build can't ask for one", is_outdated and why),
    finding(
      "GPUs",
      count > 0 and table.concat(tables.map(gpus.list(), tostring), ", "),
      "nothing can be run or timed, as " .. (is_outdated and "the driver is too old" or why or "")
    ),
  }
end

---@param compiler occlua.Compiler?
---@return string?
local function describe(compiler) return compiler and ("%s at %s"):format(compiler.version, compiler.path) end

---@param name "nvrtc"|"nvcc"
---@return string? flaw if it is there, and can't compile for a local GPU
local function misfit(name)
  return toolkit[name]() and tables.map(gpus.list(), function(gpu)
    local _, wrong = toolkit.find(name, gpu.arch)
    return wrong and ("%s, which %s needs; set CUDA_HOME to a toolkit that does"):format(wrong, gpu)
  end)[1]
end

---@return occlua.Finding[]
local function of_toolkit()
  local includes, advice = toolkit.includes(), toolkit.ADVICE
  local cub = files.locate("cub/cub.cuh", lists.concat(includes, { "/usr/include" }))
  local no_host = not (os.getenv "NVCC_CCBIN" or shell.find "g++") and "it needs a C++ compiler; install g++"
  return {
    finding("NVRTC", describe(toolkit.nvrtc()), "it makes compiles quick; " .. advice, misfit "nvrtc"),
    finding(
      "nvcc",
      describe(toolkit.nvcc()),
      "files with host code, and PTX, need it; " .. advice,
      misfit "nvcc" or no_host
    ),
    finding("headers", includes[1], "a kernel that includes cuda_fp16.h or the like needs them; " .. advice),
    finding("CUB", files.kind(cub) and cub, "only kernels that use it need it; " .. advice),
  }
end

---@return occlua.Finding
local function of_cache()
  local folder = cache.place()
  local wrong = folder and cache.write(folder .. "/trial", "\n")
  if folder then
    os.remove(folder .. "/trial")
  end
  return finding(
    "code cache",
    folder,
    "every run compiles anew; set XDG_CACHE_HOME, and don't set OCCLUA_CACHE_MB to 0",
    wrong and ("it can't be written (%s), so every run compiles anew; set XDG_CACHE_HOME"):format(wrong)
  )
end

---The driver, GPUs, compilers and headers that are found.
---@return occlua.Table rows with `part`, `found`, `ok` and, for a gap, `advice`
function doctor.examine()
  return Table.of_rows(lists.concat(of_runtime(), of_toolkit(), { of_cache() }), { "part", "found", "ok", "advice" })
end

return doctor
