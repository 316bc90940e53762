-- An order: all that a task needs to do its shard, as plain data. A task may be of a later release than the command
-- that queued it, so its fields keep their names.
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local partition = require "occlua.plan.partition"
local problem = require "occlua.base.problem"
local shell = require "occlua.base.shell"
local stamp = require "occlua.slurm.stamp"
local system = require "occlua.native.system"

local orders = {}

---@class occlua.Order
---@field key string the same for two orders whose tasks give the same rows
---@field stamp string of the plan
---@field path string of the plan, from `directory`
---@field directory string where the command was run
---@field command string
---@field count integer of shards
---@field budgets integer[]? of each
---@field options occlua.TuneOptions
---@field profiles table[] the devices that the user defined
---@field modules { path: string, cpath: string } where `require` looks

local SENT = {
  "strategy", "seconds", "seed", "retry", "timeout", "compile_timeout", "dry", "time", "cutoff", "finals", "changes",
  "objective", "observe",
}
local REFUSED = {
  shard = "it deals the shards itself",
  configurations = "it searches the plan's space",
}

---@param value any
---@return boolean
local function is_plain(value)
  if type(value) ~= "table" then
    return type(value) ~= "function" and type(value) ~= "userdata" and type(value) ~= "thread"
  end
  for _, item in pairs(value) do
    if not is_plain(item) then
      return false
    end
  end
  return true
end

---Refuses what can't be done in other processes.
---@param asked occlua.TuneOptions
function orders.check(asked)
  for _, key in ipairs(maps.keys(REFUSED)) do
    if asked[key] ~= nil then
      problem.raise("slurm can't be given with %s: %s", key, REFUSED[key])
    end
  end
  if type(asked.objective) == "function" then
    problem.raise "slurm can't be given with objective: a function can't be sent to a task; put it in the plan"
  elseif type(asked.strategy) == "function" then
    problem.raise "slurm: a function can't be sent to a task; give as strategy the path of a Lua file that returns it"
  elseif not is_plain(asked.changes) then
    problem.raise "slurm: a function can't be sent to a task; put it in the plan, and not in changes"
  elseif asked.gpus and asked.gpus ~= "all" then
    problem.raise "slurm can't be given with a list of gpus: Slurm chooses the cards; ask for them as in --gres gpu:2"
  end
end

---The shards with a configuration more get what is left over, so a budget as large as the space covers it.
---@param whole occlua.Space
---@param count integer
---@param budget integer
---@return integer[] budgets
function orders.divide(whole, count, budget)
  local shards = {}
  for index = 1, count do
    shards[index] = { index = index, size = whole.members and #partition.shard(whole, index, count).members or 0 }
  end
  local budgets = {}
  for rank, shard in ipairs(lists.sorted_by(shards, function(each) return -each.size end)) do
    budgets[shard.index] = (budget + count - rank) // count
  end
  return budgets
end

---A dry task has no GPU to ask, so it gets the device's fields.
---@param plan occlua.Plan
---@param asked occlua.TuneOptions
---@return occlua.DeviceRef?
local function device_to_send(plan, asked)
  if (asked.dry and not plan.replay) or type(asked.device) == "table" then
    return maps.copy(devices.resolve(asked.device or plan.device))
  end
  return asked.device
end

---@param path string
---@param plan occlua.Plan
---@param whole occlua.Space
---@param plan_stamp string
---@param asked occlua.TuneOptions without the defaults
---@return occlua.Order
function orders.new(path, plan, whole, plan_stamp, asked)
  local count = math.min(asked.slurm, asked.budget or math.huge, whole:candidates())
  local options = maps.merge(maps.pick(asked, SENT), { device = device_to_send(plan, asked) })
  local profiles = lists.map(devices.list "profile", maps.copy)
  local strategy = asked.strategy and stamp.of_file(asked.strategy --[[@as string]])
  return {
    key = pack.key { plan_stamp, count, asked.budget or false, options, profiles, strategy or false },
    stamp = plan_stamp,
    path = path,
    directory = system.realpath "." or problem.fail "the current folder is gone",
    command = shell.command_line(),
    count = count,
    budgets = asked.budget and orders.divide(whole, count --[[@as integer]], asked.budget),
    options = maps.merge(options, maps.pick(asked, { "jobs", "gpus" })),
    profiles = profiles,
    modules = { path = package.path, cpath = package.cpath },
  }
end

return orders
