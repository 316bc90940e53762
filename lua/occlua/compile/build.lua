-- Turns a request into code. Requests and results are plain data, so this also runs in workers.
local backends = require "occlua.compile.backends"
local binary = require "occlua.native.binary"
local explain = require "occlua.compile.explain"
local log_reader = require "occlua.code.log"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local pack = require "occlua.base.pack"
local prebuilt = require "occlua.compile.prebuilt"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local toolkit = require "occlua.compile.toolkit"
local wrapper = require "occlua.compile.wrapper"

local build = {}

---@class occlua.KernelFacts
---@field name string demangled
---@field symbol string
---@field arch string
---@field registers integer
---@field static_smem integer
---@field barriers integer
---@field stack integer?
---@field spill_stores integer?
---@field spill_loads integer?
---@field max_threads integer?
---@field register_cap integer?
---@field required_block integer[]?
---@field required_cluster integer[]?
---@field parameter_sizes integer[]
---@field parameter_types string[]?
---@field ptx_types table<integer, string>?

---Either `problem`, or the rest.
---@class occlua.Code
---@field problem string?
---@field misnamed boolean? the problem is the kernel's name
---@field transient boolean? the problem may not come again
---@field image string
---@field kernels occlua.KernelFacts[] in the request's order
---@field fingerprint string equal for code that runs alike
---@field variables table<string, integer> sizes by symbol
---@field compiler string? as "nvrtc 13.0"
---@field log string?
---@field fallback string? why nvcc was used in place of NVRTC

---Leaves out what only records how the code was made, such as the compiler's flags.
---@param image string
---@return string
local function fingerprint(image)
  local sections = binary.sections(image) or { [".text"] = image }
  for name in pairs(sections) do
    if not (name:find "^%.text" or name:find "^%.nv%.constant" or name:find "^%.nv%.global" or name:find "^%.rel") then
      sections[name] = nil
    end
  end
  return pack.key(sections)
end

---@param request occlua.Request
---@param image string
---@param log string?
---@return occlua.Code code with all its kernels
---@return table<integer, occlua.Probed>
local function read_image(request, image, log)
  local cubin, wrong = binary.cubin(image)
  if not cubin then
    return { problem = ("%s: no usable cubin: %s"):format(request.file or "the source", wrong) } --[[@as table]], {}
  end
  local kernels, probed = wrapper.read(cubin.kernels)
  local logged = {}
  for _, record in ipairs(log_reader.read(log or "")) do
    logged[record.symbol] = record
  end
  for _, kernel in ipairs(kernels) do
    local record = logged[kernel.symbol] or {}
    kernel.arch, kernel.spill_stores, kernel.spill_loads = cubin.arch, record.spill_stores, record.spill_loads
    kernel.parameter_types = select(2, names.parts(kernel.name))
  end
  return { image = image, kernels = kernels, variables = cubin.variables, log = log, fingerprint = fingerprint(image) },
    probed
end

---Narrows code to the kernels that were asked for.
---@param request occlua.Request
---@param found occlua.Sources
---@param code occlua.Code
---@param probed table<integer, occlua.Probed>
---@param refusal string? the log of a compile that refused a name
---@return occlua.Code
local function pick_kernels(request, found, code, probed, refusal)
  if code.problem or request.every then
    return code
  end
  local picked = {}
  for i = 1, math.max(1, #request.kernels) do
    local wanted, probe = request.kernels[i], probed[i] or {}
    local matches = probe.name and names.match(probe.name, code.kernels) or {}
    if #matches ~= 1 then -- an extern "C" kernel is named without its parameters
      matches = probe.name and names.match(names.parts(probe.name), code.kernels) or {}
    end
    if #matches ~= 1 then
      matches = wanted and names.match(wanted, code.kernels) or code.kernels
    end
    if #matches ~= 1 then
      local words = explain.no_kernel(request.file or "the source", wanted, code.kernels, found, refusal)
      return { problem = words, misnamed = true } --[[@as table]]
    end
    picked[i] = matches[1]
    picked[i].parameter_types = probe.types or picked[i].parameter_types
  end
  code.kernels = picked
  return code
end

---@param attempt occlua.Attempt
---@return occlua.Code? code nil if the compiler refused the source
---@return string log
local function compile(attempt)
  local request, backend = attempt.request, backends[attempt.compiler.name]
  local image, log = backend(attempt)
  local refusal = not image and #attempt.kernels > 0 and explain.blames_name(log) and log or nil
  if refusal then -- it may be a symbol, or leave out a namespace or the arguments of the only instance
    image, log = backend(maps.merge(attempt, { kernels = {} }))
  end
  if not image then
    return nil, log
  end
  local code, probed = read_image(request, image, log)
  code = pick_kernels(request, attempt.sources, code, probed, refusal)
  code.compiler = attempt.compiler.name .. " " .. attempt.compiler.version
  for _, kernel in ipairs(request.kind == "ptx" and code.kernels or {}) do
    kernel.ptx_types = prebuilt.parameter_types(attempt.sources.main, kernel.symbol)
  end
  local only = not code.problem and not request.every and request.kind == "source" and code.kernels[1]
  if only and #attempt.kernels == 0 and not only.parameter_types then
    return compile(maps.merge(attempt, { kernels = { only.name } })) or code, log
  end
  return code, log
end

---A comma inside a bound's template arguments defeats the macro that keeps its first argument.
---@param attempt occlua.Attempt
---@return occlua.Code?
---@return string log
local function compile_bounded(attempt)
  local code, log = compile(attempt)
  if not code and attempt.request.knobs.min_blocks and log:find "launch_bounds" then
    local request = maps.merge(attempt.request)
    request.knobs = maps.without(request.knobs, { "min_blocks" })
    local plain = compile(maps.merge(attempt, { request = request }))
    local bound = plain and not plain.problem and plain.kernels[1].max_threads
    if bound then
      return compile(maps.merge(attempt, { max_threads = bound }))
    end
  end
  return code, log
end

---@param request occlua.Request
---@param found occlua.Sources
---@param skip_nvrtc boolean? it is known to refuse this file
---@return occlua.Code
function build.run(request, found, skip_nvrtc)
  if request.kind == "cubin" then
    local image, wrong = problem.try(prebuilt.cubin, request, found.main)
    return image and pick_kernels(request, found, read_image(request, image)) or { problem = wrong, misnamed = true }
  end
  local order = request.kind == "ptx" and { "nvcc" } or request.compiler ~= "auto" and { request.compiler }
    or { not skip_nvrtc and "nvrtc", "nvcc" }
  local failure, missing, refused
  for _, name in ipairs(tables.compact(order)) do
    local compiler, wrong = toolkit.find(name, request.arch)
    missing = missing or wrong
    if compiler then
      local kernels = request.kind == "source" and request.kernels or {}
      local code, log = compile_bounded { request = request, sources = found, compiler = compiler, kernels = kernels }
      if code then
        code.fallback = refused
        return code
      end
      failure, refused, missing = explain.failure(request, found, log), explain.first_error(log), nil
      if explain.is_final(log) then
        break
      end
    end
  end
  local hint = failure and missing and "\nIf that is host code, it needs nvcc, but " .. missing or ""
  local words = (failure or missing) .. hint
  return { problem = words, transient = explain.blames_machine(words) or nil } --[[@as table]]
end

return build
