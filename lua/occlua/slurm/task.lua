-- One task of a job array: it tunes its shard into a store of its own, and leaves a receipt.
local devices = require "occlua.devices"
local folders = require "occlua.slurm.folder"
local maps = require "occlua.base.maps"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local settings = require "occlua.tune.options"
local stamp = require "occlua.slurm.stamp"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local tune = require "occlua.tune"

local task = {}

local COUNT_EVERY = 2 -- seconds

---@param folder occlua.Folder
---@param index integer
---@return fun(row: table)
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
local function options_of(folder, index, order, plan)
  local given = maps.merge(order.options, {
    shard = ("%d/%d"):format(index, order.count),
    store = folder:file(index, "db"),
    budget = order.budgets and order.budgets[index],
    progress = counter(folder, index),
  })
  -- Slurm sets the variable where it hands out cards. Without it, the node's other cards may be other tasks'.
  given.gpus = given.gpus or not given.device and os.getenv "CUDA_VISIBLE_DEVICES" and "all" or nil
  local checked = settings.read("occ.tune", plan, given)
  checked.command = ("%s # shard %s, job %s"):format(order.command, given.shard, os.getenv "SLURM_ARRAY_JOB_ID")
  return checked
end

---@param folder occlua.Folder
---@param index integer
function task.run(folder, index)
  local order = folder:order()
    or problem.fail("%s holds no order; is it on a file system that nodes share?", folder.path)
  package.path, package.cpath = order.modules.path, order.modules.cpath
  tables.map(order.profiles, devices.define)
  local plan = plans.open(order.path, order.options.changes)
  local given = options_of(folder, index, order, plan)
  local whole, replay = tune.space(plan, given)
  if stamp.of_plan(order.path, plan, whole, replay) ~= order.stamp then
    problem.fail(
      "%s isn't the plan that was submitted: it or a file that it reads has changed, or it differs at each reading",
      order.path
    )
  end
  local modules = stamp.of_modules()
  local t, about = tune.execute(plan, given)
  folder:write_result(
    index,
    t,
    { key = order.key, modules = modules, rows = #t, sizes = about.sizes, compiles = about.compiles or 0 }
  )
  io.stderr:write(require("occlua.results.summary").counts(t, about), "\n")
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
