-- A plan and its parameters resolve to a job: plain data that says what to compile and to launch.
local arguments = require "occlua.data.arguments"
local knobs = require "occlua.compile.knobs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local sources = require "occlua.compile.sources"
local suggest = require "occlua.base.suggest"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local jobs = {}

---@class occlua.Step
---@field kernel integer its place in the request
---@field shape table the keys of vocabulary.geometry
---@field args occlua.Described[]? nil in a plan that only compiles

---@class occlua.Job
---@field request occlua.Request
---@field steps occlua.Step[]
---@field buffers table[]
---@field symbols table<string, occlua.Described>
---@field shared boolean its code holds the kernels of other configurations too
---@field needs table? what its kernel is known to need
---@field problem string? why these parameters give no launch

---What a job's data came from, which only this process knows.
---@class occlua.Origin
---@field collection occlua.Collection
---@field positions table<integer, integer> the buffer in each place of the plan's arguments, or of the last step's
---@field passed table<string, true> the parameters that reach the compiler

local COMPILE_KEYS =
  lists.concat({ "file", "source", "include", "flags", "compiler", "compile_commands" }, knobs.names)
local NEEDS = vocabulary.only { "registers", "static_smem" }
local GEOMETRY = {}
for _, key in ipairs(vocabulary.geometry) do
  GEOMETRY[key] = values.any
end
local STEP = maps.merge(GEOMETRY, {
  kernel = values.or_function(values.word),
  launch = values.or_function(values.table),
  args = values.or_function(values.table),
})

-- A parameter that isn't there is nil, as `p.N or 4` needs; but so is a mistyped one.
local WATCHED = {
  __index = function(p, name)
    local meant = suggest.slip(name, maps.keys(p))
    if meant then
      problem.warn("the plan reads p.%s, which is no parameter; did you mean %s?", name, meant)
    end
  end,
}

---@param value any
---@param p occlua.Parameters
---@return any value its result, if it is a function
function jobs.evaluate(value, p)
  if type(value) ~= "function" then
    return value
  end
  local copy = setmetatable(maps.merge(p), WATCHED)
  local result = value(copy)
  setmetatable(copy, nil)
  return result
end

---@param name any as "gemm<float, {BM}>"
---@param p occlua.Parameters
---@param used table<string, true> gets the parameters that it names
---@return string?
local function fill_name(name, p, used)
  return name
    and (
      options.value("kernel", values.word, name):gsub("{([%a_][%w_]*)}", function(key)
        used[key] = true
        return type(p[key]) == "boolean" and tostring(p[key])
          or requests.spell(p[key])
          or problem.raise(
            "kernel: {%s} in '%s' is no parameter%s",
            key,
            name,
            suggest.hint(key, maps.keys(p))
          )
      end)
    )
end

---A launch function's word is last, then a parameter's, and then that of a fixed launch.
---@param step table
---@param p occlua.Parameters
---@return table shape
---@return string? problem
local function shape_of(step, p)
  local stated = options.read("launch", GEOMETRY, jobs.evaluate(step.launch, p))
  local from_parameters = maps.pick(p, vocabulary.geometry)
  local shape = maps.merge(
    stated,
    from_parameters,
    type(step.launch) == "function" and stated or nil,
    maps.pick(step, vocabulary.geometry)
  )
  for _, key in ipairs(maps.keys(shape)) do
    local value, wrong = vocabulary.checks[key](shape[key])
    if wrong then
      return {}, ("%s: %s"):format(key, wrong)
    end
    shape[key] = value
  end
  return shape
end

---@param plan occlua.Plan
---@param p occlua.Parameters
---@param passed table<string, true> the template arguments; gets the defines too
---@return table<string, string>
local function defines_of(plan, p, passed)
  local defines = options.value("defines", requests.checks.defines, jobs.evaluate(plan.defines, p) or {})
  for name, value in pairs(type(plan.defines) ~= "function" and p or {}) do
    if requests.is_define(name) and not passed[name] then
      defines[name] = requests.spell(value)
        or problem.raise("%s becomes a define, which can't be %s", name, values.show(value))
    end
  end
  for name in pairs(defines) do
    passed[name] = true
  end
  return defines
end

---Resolves the jobs of one plan. What they all share is read once.
---@param plan occlua.Plan
---@param arch string
---@return fun(p: occlua.Parameters, seeds: table?): occlua.Job, occlua.Origin
function jobs.resolver(plan, arch)
  local base = problem.within("the plan", requests.new, maps.pick(plan, COMPILE_KEYS), { plan.folder }, arch)
  return function(p, seeds)
    local collection, passed = arguments.collection(seeds), {}
    local kernels = options.value("compile_with", values.words, jobs.evaluate(plan.compile_with, p) or {})
    local job = { shared = #kernels > 0, steps = {}, buffers = collection.buffers }
    local shared = plan.args and collection:describe_args(jobs.evaluate(plan.args, p))
    local steps = options.value("steps", values.list_of(values.table), jobs.evaluate(plan.steps, p) or { {} })
    for i, given in ipairs(#steps > 0 and steps or problem.raise "steps: the list is empty") do
      local step =
        maps.merge({ kernel = plan.kernel, launch = plan.launch }, options.read("step " .. i, STEP, given))
      local name = fill_name(jobs.evaluate(step.kernel, p), p, passed)
      if name and not lists.positions(kernels)[name] then
        kernels[#kernels + 1] = name
      end
      local shape, wrong = shape_of(step, p)
      job.problem = job.problem or wrong
      job.steps[i] = {
        kernel = lists.positions(kernels)[name] or 1,
        shape = shape,
        args = step.args and collection:describe_args(jobs.evaluate(step.args, p)) or shared,
      }
    end
    job.needs = plan.needs and options.read("needs", NEEDS, jobs.evaluate(plan.needs, p))
    job.symbols =
      collection:describe_symbols(options.value("symbols", values.table, jobs.evaluate(plan.symbols, p) or {}))
    job.request =
      maps.merge(base, { kernels = kernels, defines = maps.merge(base.defines, defines_of(plan, p, passed)) })
    job.request.knobs = knobs.override(base.knobs, p)
    local positions = {}
    for i, argument in ipairs(shared or job.steps[#job.steps].args or {}) do
      positions[i] = type(argument) == "table" and argument.buffer or nil
    end
    return job, { collection = collection, positions = positions, passed = passed }
  end
end

---@type table<occlua.Sources, table<string, true>>
local doubted = setmetatable({}, { __mode = "k" })

---@param name string of a parameter or a define
---@param request occlua.Request
---@param found occlua.Sources
local function doubt_spelling(name, request, found)
  doubted[found] = doubted[found] or {}
  if not doubted[found][name] and not found.tested[name] then
    doubted[found][name] = true
    local unset = lists.filter(maps.keys(found.tested), function(macro) return not request.defines[macro] end)
    local meant = suggest.slip(name, unset)
    if meant and not sources.mentions(found.texts[found.tested[meant]], name) then
      problem.warn("%s never mentions %s; did you mean %s?", found.tested[meant], name, meant)
    end
  end
end

---Refuses a parameter that looks as if it shaped the code, and doesn't.
---@param p occlua.Parameters
---@param origin occlua.Origin
---@param request occlua.Request
---@param found occlua.Sources
function jobs.check_defines(p, origin, request, found)
  local all = maps.keys(p)
  for _, name in ipairs(lists.concat(all, maps.keys(request.defines))) do
    if not GEOMETRY[name] then
      doubt_spelling(name, request, found)
    end
  end
  local unpassed = lists.filter(all, function(name) return found.tested[name] and not origin.passed[name] end)
  local overridden = lists.filter(all, function(name) return found.fixed[name] and request.defines[name] end)
  if unpassed[1] then
    problem.raise(
      "%s tests the macro %s, but the plan doesn't pass that parameter to the compiler. Return it from defines, as in "
        .. "defines = function(p) return { %s } end; without such a function, only a name with a capital is passed",
      found.tested[unpassed[1]],
      unpassed[1],
      table.concat(tables.map(unpassed, function(name) return ("%s = p.%s"):format(name, name) end), ", ")
    )
  elseif overridden[1] then
    problem.raise(
      "%s sets %s with #define, which overrides the parameter; put it between #ifndef %s and #endif%s",
      found.fixed[overridden[1]],
      overridden[1],
      overridden[1],
      overridden[2] and ", and likewise " .. table.concat(overridden, ", ", 2) or ""
    )
  end
end

---@param job occlua.Job
---@param code occlua.Code
---@return occlua.Runnable
function jobs.runnable(job, code)
  return {
    image = code.image,
    kept = job.shared and code.fingerprint .. #code.image or nil,
    buffers = job.buffers,
    symbols = arguments.pack_symbols(code.variables, job.symbols, job.buffers),
    steps = tables.map(job.steps, function(step)
      local kernel = code.kernels[step.kernel]
      return {
        kernel = maps.pick(kernel, { "symbol", "required_cluster" }),
        shape = step.shape,
        args = arguments.pack(kernel, step.args or {}, job.buffers),
      }
    end),
  }
end

---@param job table a job, or a runnable one
---@return table job without the bytes of its data, which their digests stand for
function jobs.light(job)
  return maps.merge(
    job,
    {
      buffers = tables.map(
        job.buffers,
        function(recipe) return recipe.digest and maps.merge(recipe, { bytes = false }) or recipe end
      ),
    }
  )
end

return jobs
