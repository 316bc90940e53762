-- An order: all that a task needs to do its shard, as plain data.
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local shares = require "occlua.tune.shares"
local stamp = require "occlua.slurm.stamp"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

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

local SENT = { "strategy", "seconds", "seed", "retry", "timeout", "dry", "time", "cutoff", "finals", "changes" }
local REFUSED = {
  shard = "it deals the shards itself",
  configurations = "it searches the plan's space",
  objective = "a function can't be sent to a task; put it in the plan",
}

---@param value any
---@return boolean
local function is_plain(value)
  for _, item in pairs(type(value) == "table" and value or {}) do
    if not is_plain(item) then
      return false
    end
  end
  return type(value) ~= "function" and type(value) ~= "userdata" and type(value) ~= "thread"
end

---Refuses what can't be done in other processes.
---@param given occlua.TuneOptions
function orders.check(given)
  for _, key in ipairs(maps.keys(REFUSED)) do
    if given[key] ~= nil then
      problem.raise("slurm can't be given with %s: %s", key, REFUSED[key])
    end
  end
  if type(given.strategy) == "function" then
    problem.raise "slurm: a function can't be sent to a task; give as strategy the path of a Lua file that returns it"
  elseif not is_plain(given.changes) then
    problem.raise "slurm: a function can't be sent to a task; put it in the plan, and not in changes"
  elseif given.gpus and given.gpus ~= "all" then
    problem.raise "slurm can't be given with a list of gpus: Slurm chooses the cards; ask for them as in --gres gpu:2"
  end
end

---The shards with a configuration more get what is left over, so a budget as large as the space covers it.
---@param whole occlua.Space
---@param count integer
---@param budget integer
---@return integer[] budgets
function orders.divide(whole, count, budget)
  local sizes, budgets, indices = {}, {}, {}
  for index = 1, count do
    sizes[index], indices[index] = whole.members and #shares.shard(whole, index, count).members or 0, index
  end
  for rank, index in ipairs(lists.least(indices, count, function(index) return -sizes[index], index end)) do
    budgets[index] = (budget + count - rank) // count
  end
  return budgets
end

---A dry task has no GPU to ask, so it gets the device's fields.
---@param plan occlua.Plan
---@param given occlua.TuneOptions
---@return occlua.DeviceRef?
local function device_to_send(plan, given)
  if given.dry and not plan.replay or type(given.device) == "table" then
    return maps.merge(devices.resolve(given.device or plan.device))
  end
  return given.device
end

---@param path string
---@param plan occlua.Plan
---@param whole occlua.Space
---@param plan_stamp string
---@param given occlua.TuneOptions without the defaults
---@return occlua.Order
function orders.new(path, plan, whole, plan_stamp, given)
  local count = math.min(given.slurm, given.budget or math.huge, whole.members and #whole.members or whole.size)
  local options = maps.merge(maps.pick(given, SENT), { device = device_to_send(plan, given) })
  local profiles = tables.map(devices.list "profile", maps.merge)
  local strategy = given.strategy and stamp.of_file(given.strategy --[[@as string]])
  return {
    key = pack.key { plan_stamp, count, given.budget or false, options, profiles, strategy or false },
    stamp = plan_stamp,
    path = path,
    directory = system.realpath "." or problem.fail "the current folder is gone",
    command = require("occlua.base.shell").command_line(),
    count = count,
    budgets = given.budget and orders.divide(whole, count --[[@as integer]], given.budget),
    options = maps.merge(options, maps.pick(given, { "jobs", "gpus" })),
    profiles = profiles,
    modules = { path = package.path, cpath = package.cpath },
  }
end

return orders
