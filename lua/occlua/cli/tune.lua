-- occlua tune
local checks = require("occlua.tune.options").checks
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local values = require "occlua.base.values"

local command = {}

command.spec = {
  name = "occlua tune",
  summary = "Find the fastest correct configuration of a plan",
  example = "occlua tune sgemm.lua --budget 200 --store sgemm.db --emit sgemm_tuned.h",
  { "plan", "a Lua file that returns a plan" },
  {
    "--strategy",
    "exhaustive, random, local, model, auto, or a Lua file that returns a function; by default exhaustive, "
      .. "and auto with a budget",
    value = "NAME",
  },
  { "--budget", "evaluate at most so many configurations", value = "N", check = checks.budget },
  { "--seconds", "start no more after so long", value = "S", check = checks.seconds },
  { "--seed", "a search repeats from its seed", value = "N", check = checks.seed },
  { "--store", "keep every row in this file, and resume from it; with --slurm, PLAN.db by default", value = "FILE" },
  { "--retry", "measure the store's failed rows again", switch = true },
  { "--timeout", "give up on a kernel after so long (default: 30)", value = "S", check = checks.timeout },
  { "--jobs", "compiles at once; by default one for each core", value = "N", check = checks.jobs },
  { "--gpus", "all, or indices such as 0,2", value = "LIST", check = checks.gpus },
  { "--shard", "do only this part of the space, counted from 1", value = "I/N" },
  { "--slurm", "divide the space and the budget among N tasks of a job array", value = "N", check = checks.slurm },
  { "--detach", "don't wait for Slurm; the same command later picks the run up", switch = true },
  { "--partition", "Slurm's partition", value = "NAME" },
  { "--account", "the account that Slurm charges", value = "NAME" },
  { "--time --time-limit", "Slurm's limit for each task, as in 30 or 2:00:00", value = "TIME" },
  { "--gres", "each task's GPUs, as in gpu:a100:2, or none (default: gpu:1, where one is needed)", value = "LIST" },
  { "--sbatch", "any other option of sbatch, as in --sbatch=--mem=8G", value = "OPTION", count = "*" },
  { "--dry", "compile and predict for --device, without a GPU", switch = true },
  "kernel",
  "device",
  "compile",
  { "--emit", "write the winner as a C header", value = "FILE.h" },
  { "--top", "how many of the best rows to show", value = "N", check = values.positive, default = 10 },
  "format",
  "html",
}

---@param given table
---@param out occlua.Output
---@return integer status
function command.run(given, out)
  local occ = require "occlua"
  local changes = maps.pick(given, lists.concat({ "kernel" }, require("occlua.compile.request").BUILD_KEYS))
  if given.plan:find "%.csv$" or given.plan:find "%.json$" then
    require("occlua.base.problem").usage(
      '%s is no plan; to search its rows, write one: return { replay = "%s" }',
      given.plan,
      given.plan
    )
  end
  if given.plan:find "%.cuh?$" then
    require("occlua.base.problem").note("a source has nothing to tune; 'occlua init %s' writes a plan for it", given.plan)
  end
  local plan = occ.plan(given.plan, changes)
  local chosen = maps.merge(maps.pick(given, maps.keys(checks)), { progress = true })
  chosen.changes = chosen.slurm and changes -- its tasks read the file for themselves
  local t, about = occ.tune(chosen.slurm and given.plan or plan, chosen)
  if about.pending then
    out:say(
      "Job %s: %s; %d rows so far. The same command picks the run up.",
      table.concat(about.pending.jobs, ", "),
      about.pending.tasks,
      about.pending.rows
    )
    return 0
  end
  if out.format ~= "table" then
    out:result(t)
  end
  out.aside:write(require("occlua.report.tuning").describe(t, about, given.top, function(winner, rivals)
    return require("occlua.tune.baseline").time(plan, chosen, winner, rivals)
  end))
  if given.html then
    occ.report
      .tune(t, maps.merge({ kernel = type(plan.kernel) == "string" and plan.kernel or plan.file }, about))
      :save(given.html)
  end
  if given.emit then
    occ.emit(about, given.emit)
  end
  local counts = t:counts "status"
  return (counts.ok or counts.compiled or #t == 0) and 0 or 1
end

return command
