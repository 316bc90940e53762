-- occ.tune with `slurm`: submits the shards that are missing, waits for them, and merges their stores.
local arrays = require "occlua.slurm.array"
local files = require "occlua.base.files"
local folders = require "occlua.slurm.folder"
local maps = require "occlua.base.maps"
local orders = require "occlua.slurm.order"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local request = require "occlua.slurm.sbatch"
local results = require "occlua.results"
local rows = require "occlua.slurm.rows"
local scope = require "occlua.base.scope"
local scripts = require "occlua.base.scripts"
local settings = require "occlua.tune.options"
local slurm = require "occlua.slurm.commands"
local stamp = require "occlua.slurm.stamp"
local system = require "occlua.native.system"
local tune = require "occlua.tune"

local cluster = {}

---@class occlua.ClusterRun
---@field array occlua.Array
---@field store string
---@field whole occlua.Space
---@field given occlua.TuneOptions with the defaults
---@field sbatch string[] its options
---@field owns_jobs boolean? set once the jobs in the queue are known to be no other run's

---Starts the folder afresh for another plan or other options. The store keeps the rows, and gives back those that hold.
---@param run occlua.ClusterRun
local function retire_shards(run)
  local array = run.array
  if #array:active() > 0 then
    problem.fail(
      "the store %s belongs to a run that is still in Slurm's queue, with another plan or other options. Wait for it, "
        .. "give another store, or end it with: scancel %s",
      run.store,
      table.concat(array:jobs(), " ")
    )
  end
  rows.gather(run.store, array.folder, array.folder:having "db")
  array:forget()
end

---@param run occlua.ClusterRun
local function submit_missing(run)
  local array = run.array
  local _ <close> = array.folder:lock()
  array:settle()
  if not array:is_current() then
    retire_shards(run)
  end
  run.owns_jobs = true
  local missing = array:missing()
  if #missing == 0 then
    return
  end
  local failed = run.given.detach and array:failed() or {}
  if #failed > 0 then -- no command was there to tell of it
    problem.warn("some tasks have ended unfinished:\n%s", array:explain(failed))
  end
  rows.deal(run.store, array.folder, missing, run.whole, array.order.count)
  local job = array:submit(missing, run.sbatch)
  if run.given.progress == true then
    local shards = arrays.shards(missing)
    problem.note("submitted job %d: %s of %d, into %s", job, shards, array.order.count, run.store)
  end
end

---After Ctrl-C, a pcall that returns raises the interrupt again, so nothing that this calls may use one.
---@param run occlua.ClusterRun
---@return table guard for a `<close>` variable
local function cancel_on_interrupt(run)
  return scope.on_close(function(_, raised)
    if run.owns_jobs and tostring(raised):find "^interrupted" then
      local wrong = slurm.cancel(run.array.name)
      problem.note("%s", wrong or "cancelled the job array; the same command resumes the run")
    end
  end)
end

---@param run occlua.ClusterRun
---@return table<integer, any> earlier the shards that were finished already
local function submit_and_wait(run)
  local array, given = run.array, run.given
  local _ <close> = cancel_on_interrupt(run)
  submit_missing(run)
  local earlier = maps.merge(array.receipts)
  if not given.detach then
    local total = math.min(given.budget or math.huge, run.whole.members and #run.whole.members or math.huge)
    local meter <close> = given.progress == true
        and require("occlua.tune.progress").new(total < math.huge and not given.seconds and total or nil)
      or nil
    array:wait(meter)
  end
  return earlier
end

---@param run occlua.ClusterRun
---@param earlier table<integer, any>
---@param lasts boolean whether the next command may take the shards for finished
---@return occlua.Table
---@return occlua.Tuning
local function collect(run, earlier, lasts)
  local array, folder = run.array, run.array.folder
  local _ <close> = folder:lock()
  if folder:order() and not array:is_current() then
    problem.fail("another command has taken %s over, with another plan or other options", run.store)
  end
  rows.gather(run.store, folder, folder:having "db")
  local unfinished = array:unfinished()
  if #unfinished > 0 then
    problem.fail(
      "%d of %d tasks didn't finish. The rows so far are in %s, and the same command submits only what is missing.\n%s",
      #unfinished,
      array.order.count,
      run.store,
      array:explain(unfinished)
    )
  end
  local t, about = rows.combine(folder, array.receipts, run.whole, run.given, earlier)
  if not lasts then
    folder:withdraw_order()
  end
  return t, about
end

---@param plan occlua.Plan
---@param path any what the user gave for it
---@param asked occlua.TuneOptions checked, and without the defaults, which are those of a task's own machine
---@return occlua.Table rows none while a detached run is under way
---@return occlua.Tuning
function cluster.tune(plan, path, asked)
  local started = system.now()
  if type(path) ~= "string" then
    problem.raise "slurm: the tasks read the plan from its file, so give its path, and any edits as `changes`"
  end
  orders.check(asked)
  path = files.locate(path, { ".", scripts.folder() })
  local given, needs_gpu = settings.complete(plan, asked), not (asked.dry or plan.replay)
  local sbatch = request.options(asked, needs_gpu)
  local whole, replay = tune.space(plan, given)
  local plan_stamp, is_complete = stamp.of_plan(path, plan, whole, replay)
  local order = orders.new(path, plan, whole, plan_stamp, asked)
  if needs_gpu and given.time ~= false then
    tune.warn_of_checks(plan, whole, require("occlua.plan.sizes").find(plan, whole, stamp.resolver(plan)))
  end
  local store = given.store or paths.name_of(path):gsub("%.[^.]*$", "") .. ".db"
  slurm.check_set_up()
  slurm.check_size(order.count)
  do
    local _ <close> = require("occlua.store").open(store, true) -- so that a wrong path is refused before the work
  end
  local array = arrays.new(folders.open(store .. ".shards"), order)
  local run = { array = array, store = store, whole = whole, given = given, sbatch = sbatch }
  local earlier = submit_and_wait(run)
  if given.detach and #array:unfinished() > 0 then
    local pending = { jobs = array:jobs(), rows = array:rows(), tasks = array:describe() }
    return results.table({}, whole.names),
      { parameters = whole.names, sizes = {}, winners = {}, store = store, pending = pending }
  end
  local t, about = collect(run, earlier, is_complete and not given.retry)
  for index = 1, type(given.progress) == "function" and #t or 0 do
    given.progress(t[index])
  end
  return t, maps.merge(about, { store = store, seconds = system.now() - started })
end

return cluster
