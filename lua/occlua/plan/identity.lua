-- Keys that say whether two jobs, or two plans, are the same. They don't depend on where files lie.
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local tables = require "occlua.base.tables"

local identity = {}

local DUMP_HEADER = 32 -- bytes before the function, in Lua 5.4

---A function's code without its line numbers, which any edit above it would change.
---@param dump string
---@return string
local function without_lines(dump)
  local at, kept = DUMP_HEADER + 1, {}
  local function count()
    local number = 0
    repeat
      number, at = number << 7 | dump:byte(at) & 127, at + 1
    until dump:byte(at - 1) > 127
    return number
  end
  local function keep(size)
    kept[#kept + 1], at = dump:sub(at, at + size - 1), at + size
    return kept[#kept]
  end
  local function read_function()
    local _ = count() + count() + count() -- its source, and its first and last lines
    keep(3)
    keep(4 * count())
    for _ = 1, count() do
      local kind = keep(1):byte() & 15
      keep(kind == 3 and 8 or kind == 4 and count() - 1 or 0)
    end
    keep(3 * count())
    for _ = 1, count() do
      read_function()
    end
    at = at + 4 -- no debugging data
  end
  read_function()
  return table.concat(kept)
end

---A function with the numbers, text, lists and functions that it closes over.
---@param value any
---@param seen table<any, true>?
---@return any plain
function identity.of_function(value, seen)
  seen = seen or {}
  if type(value) ~= "function" and type(value) ~= "table" then
    return type(value) ~= "userdata" and type(value) ~= "thread" and value
  elseif seen[value] or type(value) == "table" and (getmetatable(value) or not lists.is_list(value)) then
    return false
  end
  seen[value] = true
  local parts = {}
  if type(value) == "table" then
    for i, item in ipairs(value) do
      parts[i] = identity.of_function(item, seen)
    end
  elseif debug.getinfo(value, "S").what ~= "C" and not debug.getinfo(value, "S").source:find "^@occlua:lua" then
    parts.code = without_lines(string.dump(value, true))
    for i = 1, debug.getinfo(value, "u").nups do
      parts[i] = identity.of_function(select(2, debug.getupvalue(value, i)), seen)
    end
  end
  return parts
end

---@param job occlua.Job
---@param found occlua.Sources
---@return table parts `source`, `options`, `launch` and `arguments`, as plain data
function identity.parts(job, found)
  local request, launches, args = job.request, {}, {}
  for i, step in ipairs(job.steps) do
    launches[i], args[i] = { request.kernels[step.kernel] or "", step.shape }, step.args or false
  end
  return {
    source = found.key,
    options = maps.merge(maps.pick(request, { "arch", "defines", "flags", "compiler" }), request.knobs),
    launch = { launches, job.problem },
    arguments = { args, jobs.light(job).buffers, job.symbols },
  }
end

---@param comparison occlua.Comparison
---@param sources_of fun(request: occlua.Request): occlua.Sources
---@return string key of what the outputs should hold, on any card
function identity.of_expected(comparison, sources_of)
  local reference = comparison.reference
  reference = reference and maps.merge(reference, { request = maps.merge(reference.request, { arch = "" }) })
  local sources = tables.map(
    comparison.sources,
    function(source) return type(source) == "table" and source or { source } end
  )
  return pack.key {
    reference and identity.parts(reference, sources_of(reference.request)) or false,
    jobs.light { buffers = sources },
  }
end

return identity
