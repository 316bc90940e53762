-- occ.bench: runs one of the bundled benchmarks.
local files = require "occlua.base.files"
local gpus = require "occlua.gpu"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local suite = require "occlua.bench.suite"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local bench = {}

bench.MODES = { "use", "test", "benchmark", "bruteforce" }

---@class occlua.BenchOptions
---@field mode "use"|"test"|"benchmark"|"bruteforce"|nil "benchmark" by default
---@field set table<string, any>? values for the plan's parameters, or lists of them
---@field block integer|integer[]|nil in place of the mode's own
---@field grid integer|integer[]|nil
---@field gpu integer?
---@field kernels string? a folder with your own copies of the .cu files
---@field progress boolean?

---@class occlua.BenchOutcome
---@field name string
---@field mode string
---@field rows occlua.Table
---@field notes string[]
---@field images { name: string, png: string }[]
---@field files table<string, string> to save, by name
---@field best table? the fastest row of `bruteforce`

---@type occlua.Check
local function counts(value)
  return values.list_of(values.positive)(type(value) == "table" and #value > 0 and value or { value })
end

local CHECKS = {
  mode = values.one_of(bench.MODES),
  set = values.table,
  block = counts,
  grid = counts,
  gpu = values.count,
  kernels = values.word,
  progress = values.boolean,
}

---@param name any
---@return occlua.Benchmark
function bench.find(name)
  local names = tables.map(suite, function(about) return about.name end)
  return suite[lists.positions(names)[name]]
    or problem.raise("there is no benchmark %s%s", values.show(name), require("occlua.base.suggest").hint(name, names))
end

---@param about occlua.Benchmark
---@param folder string?
---@return occlua.Plan
function bench.plan(about, folder)
  local plan = plans.open("occlua:kernels/" .. about.plan)
  if folder and files.kind(folder) ~= "folder" then
    problem.raise("%s is no folder", folder)
  end
  plan.folder = folder and files.kind(paths.join(folder, plan.file)) and folder or plan.folder
  return plan
end

---@param plan occlua.Plan
---@param set table<string, any>?
---@return occlua.Variants
local function read_set(plan, set)
  local vectors = {}
  for name, value in pairs(set or {}) do
    local own = name ~= "block" and name ~= "grid" and plan.over[name]
      or problem.raise(
        "set: there is no parameter '%s'%s",
        name,
        require("occlua.base.suggest").hint(name, maps.keys(plan.over))
      )
    local check = type(own[1]) == "number" and values.count or name ~= "view" and values.one_of(own) or values.word
    vectors[name] = options.value(
      "set: " .. name,
      values.list_of(type(own[1]) == "boolean" and values.boolean or check),
      type(value) == "table" and value or { value }
    )
  end
  return vectors
end

---Runs a bundled benchmark. It writes no file: those are in the outcome.
---@param name string
---@param given occlua.BenchOptions?
---@return occlua.Table rows
---@return occlua.BenchOutcome
function bench.run(name, given)
  local about, checked = bench.find(name), options.read("occ.bench", CHECKS, given)
  local plan, modes = bench.plan(about, checked.kernels), require "occlua.bench.modes"
  checked.set = problem.within(name, read_set, plan, checked.set)
  local outcome = { name = name, mode = checked.mode or "benchmark", notes = {}, images = {}, files = {} }
  local rows = modes[outcome.mode](
    {
      about = about,
      plan = plan,
      gpu = gpus.open(checked.gpu),
      given = checked,
      block = checked.block,
      grid = checked.grid,
    },
    outcome
  )
  if #rows == 0 then
    problem.raise("%s: no variant has that combination of parameters", name)
  end
  outcome.rows = modes.table(rows)
  return outcome.rows, outcome
end

return bench
