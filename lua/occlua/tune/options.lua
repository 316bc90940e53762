-- The options of occ.tune and occ.run.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local strategies = require "occlua.tune.strategies"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local settings = {}

---@class occlua.TuneOptions
---@field strategy string|function|nil "exhaustive" by default, and "auto" with a budget or seconds; or a Lua file
---@field budget integer? configurations
---@field seconds number?
---@field seed integer? 1 by default
---@field store string? a file that keeps every row, and that a run resumes from
---@field retry boolean? measure the store's failed rows again
---@field shard string|integer[]|nil "2/8", counted from 1
---@field timeout number? seconds for one run of a kernel; 30 by default
---@field jobs integer? compiles at once; one for each core by default
---@field gpus "all"|string|integer|integer[]|nil
---@field device occlua.DeviceRef?
---@field dry boolean? compile and predict, without a GPU
---@field time boolean? false only checks
---@field cutoff number|false|nil a row this many times slower than the best gets one sample; 1.1 by default
---@field finals boolean? false doesn't time the leaders again
---@field objective (fun(row: table): number?)?
---@field configurations occlua.Parameters[]? to evaluate, in place of the plan's space
---@field progress boolean|fun(row: table)|nil true shows a line on standard error
---@field changes table? to the plan, as occ.plan takes them
---@field slurm integer? tasks of a job array, among which the space and the budget are divided
---@field detach boolean? don't wait for them
---@field partition string?
---@field account string?
---@field time_limit string|integer|nil of each task, as sbatch's --time takes it
---@field gres string? of each task: "gpu:1" by default where a GPU is needed; "none" asks for nothing
---@field sbatch string|string[]|nil more options for sbatch, such as "--mem=4G"
---@field command string? what a task's store records as its command; not for users

local SLURM_ONLY = { "detach", "partition", "account", "time_limit", "gres", "sbatch" }

---@type occlua.Check
local function shard(value)
  local index, count = tostring(value):match "^(%d+)/(%d+)$"
  if index and #count < 9 and tonumber(index) >= 1 and tonumber(index) <= tonumber(count) then
    return { tonumber(index), tonumber(count) }
  end
  return values.expected('a part such as "2/8", counted from 1', value)
end

---@type occlua.Check
local function gpu_list(value)
  local list = math.type(value) and { value } or value
  if type(value) == "string" and value:find "^%d[%d, ]*$" then
    list = {}
    for digits in value:gmatch "%d+" do
      list[#list + 1] = tonumber(digits)
    end
  end
  if value == "all" or lists.is_list(list) and #list > 0 and values.list_of(values.count)(list) then
    return list
  end
  return values.expected('"all", or indices such as 0,2', value)
end

---@type occlua.Check
local function seconds(value)
  if values.amount(value) and value > 0 then
    return value
  end
  return values.expected("a number of seconds above 0", value)
end

---@type occlua.Check
local function strategy(value)
  if type(value) == "string" and value:find "%.lua$" then
    return value
  end
  return values.one_of(maps.keys(strategies))(value)
end

---@type occlua.Check
local function time_limit(value)
  if values.count(value) or values.word(value) then
    return values.count(value) or value
  end
  return values.expected('minutes, or a time such as "2:00:00"', value)
end

---@type occlua.Checks
settings.checks = {
  strategy = values.or_function(strategy),
  budget = values.positive,
  seconds = seconds,
  seed = values.integer(-(1 << 53)),
  store = values.word,
  retry = values.boolean,
  shard = shard,
  timeout = seconds,
  jobs = values.integer(1, 4096),
  gpus = gpu_list,
  device = values.any,
  dry = values.boolean,
  time = values.boolean,
  cutoff = function(value)
    if value == false or values.number(value) and value >= 1 then
      return value
    end
    return values.expected("a ratio of 1 or more, or false", value)
  end,
  finals = values.boolean,
  objective = values.callable,
  configurations = values.list_of(values.table),
  progress = values.or_function(values.boolean),
  changes = values.table,
  slurm = values.integer(1, 4000000), -- the most that Slurm can be set to allow
  detach = values.boolean,
  partition = values.word,
  account = values.word,
  time_limit = time_limit,
  gres = values.word,
  sbatch = values.words,
}

---@param place string
---@param given any
---@return occlua.TuneOptions
function settings.check(place, given)
  local checked = options.read(place, settings.checks, given)
  for _, key in ipairs(checked.slurm and {} or SLURM_ONLY) do
    if checked[key] then
      problem.raise("%s is for a run on Slurm; give slurm (--slurm N) too", key)
    end
  end
  return checked
end

---@param name string|function|nil
---@return function? strategy that the file returns, if it names one
local function load_strategy(name)
  if type(name) ~= "string" or strategies[name] then
    return nil
  end
  return options.value(name, values.callable, require("occlua.base.scripts").load(name)())
end

---@param plan occlua.Plan
---@param checked occlua.TuneOptions
---@return occlua.TuneOptions with the defaults
function settings.complete(plan, checked)
  return maps.merge({
    strategy = (checked.budget or checked.seconds) and "auto" or "exhaustive",
    seed = 1,
    timeout = 30,
    jobs = system.cores(),
    cutoff = not (checked.objective or plan.objective) and 1.1, -- another objective may want a slow row
  }, checked, { strategy = load_strategy(checked.strategy) })
end

---@param place string
---@param plan occlua.Plan
---@param given any
---@return occlua.TuneOptions with the defaults
function settings.read(place, plan, given) return settings.complete(plan, settings.check(place, given)) end

return settings
