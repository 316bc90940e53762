-- occ.doctor: what this machine has of what occlua can use.
local Table = require "occlua.table"
local gpus = require "occlua.gpu"
local tables = require "occlua.tables"
local toolkit = require "occlua.compile.toolkit"

local doctor = {}

---@param compiler occlua.Compiler?
---@return string?
local function describe(compiler) return compiler and ("%s at %s"):format(compiler.version, compiler.path) end

---@return occlua.Table rows with `part`, `found`, `ok` and, for a gap, `advice`
function doctor.examine()
  local rows, count, why = {}, gpus.count()
  local function add(part, found, advice)
    rows[#rows + 1] = { part = part, found = found or "none", ok = found ~= nil, advice = not found and advice or nil }
  end
  local includes, cache = toolkit.includes(), require("occlua.compile.cache").place()
  local cub = require("occlua.files").locate("cub/cub.cuh", tables.join(includes, { "/usr/include" }))
  add("occlua", ("%s, built with CUDA %s"):format(require("occlua").version, select(2, gpus.versions())))
  add("driver", gpus.driver(), "predicting and compiling work without it; to run kernels, install NVIDIA's driver")
  add(
    "GPUs",
    count > 0 and table.concat(tables.map(gpus.list(), tostring), ", ") or nil,
    ("nothing can be run or timed, as %s"):format(why)
  )
  add("NVRTC", describe(toolkit.nvrtc()), "it makes compiles quick; " .. toolkit.ADVICE)
  add("nvcc", describe(toolkit.nvcc()), "files with host code, and PTX, need it; " .. toolkit.ADVICE)
  add("headers", includes[1], "a kernel that includes cuda_fp16.h or the like needs them; " .. toolkit.ADVICE)
  add("CUB", require("occlua.files").kind(cub) and cub, "only kernels that use it need it; " .. toolkit.ADVICE)
  add("code cache", cache, "every run compiles anew; set XDG_CACHE_HOME, and don't set OCCLUA_CACHE_MB to 0")
  return Table.of_rows(rows, { "part", "found", "ok", "advice" })
end

return doctor
