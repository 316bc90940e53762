-- occ.compile, and what it shares with the compiles of a plan.
local build = require "occlua.compile.build"
local cache = require "occlua.compile.cache"
local devices = require "occlua.devices"
local explain = require "occlua.compile.explain"
local kernel = require "occlua.compile.kernel"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local scripts = require "occlua.base.scripts"
local sources = require "occlua.compile.sources"
local toolkit = require "occlua.compile.toolkit"

local compile = {}

---@type table<string, true> the keys of sources that need nvcc
local needs_nvcc = {}

---@param found occlua.Sources
---@return boolean
function compile.needs_nvcc(found) return needs_nvcc[found.key] or false end

---Tells the user what they wouldn't expect of a compile, and finds what makes its code useless.
---@param request occlua.Request
---@param found occlua.Sources
---@param code occlua.Code
---@return string? problem
function compile.review(request, found, code)
  if code.fallback and not needs_nvcc[found.key] then
    needs_nvcc[found.key] = true
    problem.note(
      "compiling %s with nvcc, as NVRTC refused it (%s)",
      request.file or "the source",
      require("occlua.base.text").clip(code.fallback:gsub("^.-error: ", ""):gsub("%. .*", ""), 80)
    )
  end
  if code.problem then
    return code.problem
  elseif request.kind == "cubin" and (next(request.knobs) or next(request.defines)) then
    return ("%s is compiled already, so defines, max_registers and min_blocks can't change it"):format(request.file)
  elseif request.kind == "ptx" and request.knobs.min_blocks then
    return "min_blocks needs CUDA source; in PTX, it is the directive .minnctapersm"
  end
  local first, overridden = code.kernels[1], explain.overridden(request, code.log)
  if overridden then
    problem.warn("%s", overridden)
  end
  if request.knobs.min_blocks and not first.max_threads then
    return ("min_blocks changes a kernel's __launch_bounds__, and %s has none; use max_registers"):format(
      names.parts(first.name)
    )
  elseif request.knobs.max_registers and first and first.registers > math.max(request.knobs.max_registers, 24) then
    problem.warn(
      "%s sets its own limit on registers with %s, which overrides max_registers",
      names.parts(first.name),
      first.max_threads and "__launch_bounds__ (vary min_blocks instead)" or "__maxnreg__"
    )
  end
end

---@param request occlua.Request
---@return occlua.Code
function compile.code(request)
  local found = sources.read(request)
  local key = cache.key(request, found)
  local code = cache.get(key, found) or cache.put(key, found, build.run(request, found, compile.needs_nvcc(found)))
  local wrong = compile.review(request, found, code)
  if wrong then
    (code.misnamed and problem.raise or problem.fail)("%s", wrong)
  end
  return code
end

---Compiles one kernel. It needs no GPU when given a `device`.
---@param given occlua.CompileOptions relative paths start at the current folder, or else at the script's
---@return occlua.Kernel
function compile.compile(given)
  local checked = options.read("occ.compile", requests.checks, given)
  local request = problem.within("occ.compile", requests.new, checked, { ".", scripts.folder() }, "")
  if request.kind ~= "cubin" or checked.device or devices.local_device() then
    request.arch = requests.arch_of(devices.resolve(checked.device))
  end
  return kernel.new(compile.code(request), 1)
end

---Whether there is a compiler for a device.
---@param device occlua.DeviceRef?
---@return boolean
---@return string? why not
function compile.can_compile(device)
  local arch, wrong = problem.try(requests.arch_of, devices.resolve(device))
  if not arch then
    return false, wrong
  end
  local nvrtc, why = toolkit.find("nvrtc", arch)
  if nvrtc or toolkit.find("nvcc", arch) then
    return true
  end
  return false,
    toolkit.nvrtc() and why
      or toolkit.nvcc() and select(2, toolkit.find("nvcc", arch))
      or "no CUDA compiler was found: " .. toolkit.ADVICE
end

return compile
