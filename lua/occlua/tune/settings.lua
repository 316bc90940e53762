-- The options of occ.tune and occ.run. Once checked and completed with their defaults, the code calls them settings.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local observers = require "occlua.tune.observers"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local scripts = require "occlua.base.scripts"
local strategies = require "occlua.tune.strategies"
local system = require "occlua.native.system"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local settings = {}

---@class occlua.TuneOptions
---@field strategy string|function|nil "exhaustive" by default, and "auto" with a budget or seconds; or a Lua file
---@field budget integer? configurations, of which those that can't launch aren't counted
---@field seconds number? after which the run has ended, with its finals
---@field seed integer? 1 by default
---@field store string? a file that keeps every row, and that a run resumes from
---@field retry boolean? measure the store's failed rows again
---@field shard string|integer[]|nil "2/8", counted from 1
---@field timeout number? seconds for one run of a kernel; 30 by default
---@field compile_timeout number? seconds for one compile; 1800 by default
---@field jobs integer? compiles at once; one for each core by default
---@field gpus "all"|string|integer|integer[]|nil
---@field device occlua.DeviceRef?
---@field dry boolean? compile and predict, without a GPU
---@field time boolean? false only checks
---@field cutoff number|false|nil a row this many times slower than the best gets one sample; 1.1 by default
---@field finals boolean? false doesn't time the leaders again
---@field objective occlua.Objective? in place of the plan's
---@field observe string|string[]|nil "counters" or "energy", beside the plan's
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
  local list = value
  if value == "all" then
    return value
  elseif math.type(value) then
    list = { value }
  elseif type(value) == "string" and value:find "^%d[%d, ]*$" then
    list = {}
    for digits in value:gmatch "%d+" do
      table.insert(list, tonumber(digits))
    end
  end
  if values.list_of(values.count)(list) and #list > 0 then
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
  local minutes_or_text = values.count(value) or values.word(value)
  if minutes_or_text then
    return minutes_or_text
  end
  return values.expected('minutes, or a time such as "2:00:00"', value)
end

---@type occlua.Check
local function cutoff(value)
  if value == false or (values.number(value) and value >= 1) then
    return value
  end
  return values.expected("a ratio of 1 or more, or false", value)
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
  compile_timeout = seconds,
  jobs = values.integer(1, 4096),
  gpus = gpu_list,
  device = values.any,
  dry = values.boolean,
  time = values.boolean,
  cutoff = cutoff,
  finals = values.boolean,
  objective = values.or_function(values.one_of(vocabulary.objectives)),
  observe = observers.check,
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
---@param written any what the user gave
---@return occlua.TuneOptions
function settings.check(place, written)
  local checked = options.read(place, settings.checks, written)
  local for_slurm = lists.find(SLURM_ONLY, function(key) return checked[key] end)
  if for_slurm and not checked.slurm then
    problem.raise("%s is for a run on Slurm; give slurm (--slurm N) too", for_slurm)
  end
  return checked
end

---@param plan occlua.Plan
---@param checked occlua.TuneOptions
---@return occlua.TuneOptions with the defaults, the plan's objective and observers, and a strategy's file read
function settings.complete(plan, checked)
  local defaults =
    { strategy = "exhaustive", seed = 1, timeout = 30, compile_timeout = 1800, jobs = system.cores(), cutoff = 1.1 }
  if checked.budget or checked.seconds then
    defaults.strategy = "auto"
  end
  local objective = checked.objective or plan.objective
  if objective == "time_us" then
    objective = nil
  elseif objective then -- another objective may want a slow row
    defaults.cutoff = false
  end
  local complete = maps.merge(defaults, checked)
  complete.objective = objective
  complete.observe = lists.concat(options.value("observe", observers.check, plan.observe or {}), checked.observe)
  if objective == "energy_mj" then
    table.insert(complete.observe, "energy")
  end
  local name = complete.strategy
  if type(name) == "string" and not strategies[name] then
    complete.strategy = options.value(name, values.callable, scripts.load(name)())
  end
  return complete
end

return settings
