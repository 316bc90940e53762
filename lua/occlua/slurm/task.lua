-- One task of a job array: it tunes its shard into a store of its own, and leaves a receipt.
local devices = require "occlua.devices"
local execution = require "occlua.tune.execution"
local folders = require "occlua.slurm.folder"
local maps = require "occlua.base.maps"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local stamp = require "occlua.slurm.stamp"
local summary = require "occlua.results.summary"
local system = require "occlua.native.system"
local tune_settings = require "occlua.tune.settings"

local task = {}

local COUNT_EVERY = 2 -- seconds

---@param folder occlua.Folder
---@param index integer
---@return fun(row: table) progress that tells the waiting command how many rows there are
local function counter(folder, index)
  local rows, due = 0, 0
  return function()
    rows = rows + 1
    if system.now() >= due then
      folder:write_count(index, rows)
      due = system.now() + COUNT_EVERY
    end
  end
end

---@param folder occlua.Folder
---@param index integer
---@param order occlua.Order
---@param plan occlua.Plan
---@return occlua.TuneOptions
local function settings_of(folder, index, order, plan)
  local options = maps.merge(order.options, {
    shard = ("%d/%d"):format(index, order.count),
    store = folder:file(index, "db"),
    budget = order.budgets and order.budgets[index],
    progress = counter(folder, index),
  })
  -- Slurm sets the variable where it hands out cards. Without it, the node's other cards may be other tasks'.
  if not options.gpus and not options.device and os.getenv "CUDA_VISIBLE_DEVICES" then
    options.gpus = "all"
  end
  local settings = tune_settings.complete(plan, tune_settings.check("occ.tune", options))
  settings.command = ("%s # shard %s, job %s"):format(order.command, options.shard, os.getenv "SLURM_ARRAY_JOB_ID")
  return settings
end

---@param folder occlua.Folder
---@param index integer
function task.run(folder, index)
  local order = folder:order()
    or problem.fail("%s holds no order; is it on a file system that nodes share?", folder.path)
  package.path, package.cpath = order.modules.path, order.modules.cpath
  for _, profile in ipairs(order.profiles) do
    devices.define(profile)
  end
  local plan = plans.open(order.path, order.options.changes)
  local settings = settings_of(folder, index, order, plan)
  local whole, replay = execution.space(plan, settings)
  if stamp.of_plan(order.path, plan, whole, replay) ~= order.stamp then
    problem.fail(
      "%s isn't the plan that was submitted: it or a file that it reads has changed, or it differs at each reading",
      order.path
    )
  end
  local modules = stamp.of_modules()
  local t, tuning = execution.execute(plan, settings)
  local receipt = { key = order.key, modules = modules, rows = #t, sizes = tuning.sizes, compiles = tuning.compiles }
  folder:write_result(index, t, receipt)
  io.stderr:write(summary.counts(t, tuning), "\n")
end

---What the batch script calls.
function task.main()
  local path, index = os.getenv "OCCLUA_SHARDS", math.tointeger(tonumber(os.getenv "SLURM_ARRAY_TASK_ID" or ""))
  if not (path and index) then
    return problem.raise "this is a task of 'occlua tune --slurm', and runs only in its job array"
  end
  task.run(folders.open(path), index)
end

return task
