-- Slurm's commands. A run's jobs are found by their name, so no list of ids has to be kept.
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local shell = require "occlua.base.shell"
local tables = require "occlua.base.tables"

local slurm = {}

---@class occlua.SlurmTask
---@field job integer the id of its array
---@field state string as squeue spells it
---@field reason string why it waits
---@field active boolean it runs, or may yet

local ENDED = lists.positions {
  "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",
  "TIMEOUT",
}

-- Defaults in the user's environment that would hide a run's jobs, or make a command wait.
local UNSET = {
  sbatch = { "SBATCH_WAIT", "SBATCH_ERROR" },
  squeue = { "SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_PARTITION", "SQUEUE_QOS", "SQUEUE_USERS", "SQUEUE_FORMAT2" },
  scancel = { "SCANCEL_ACCOUNT", "SCANCEL_INTERACTIVE", "SCANCEL_PARTITION", "SCANCEL_QOS", "SCANCEL_STATE" },
}

---@param argv string[]
---@return string? output
---@return string? problem
local function call(argv)
  local unset = tables.map(UNSET[argv[1]] or {}, function(name) return "--unset=" .. name end)
  local status, output = shell.run(lists.concat({ "env" }, unset, argv))
  if status ~= 0 then
    return nil, ("%s failed:\n%s"):format(argv[1], (output:gsub("%s+$", "")))
  end
  return output
end

function slurm.check_set_up()
  for _, program in ipairs { "sbatch", "squeue", "scancel" } do
    if not shell.find(program) then
      problem.fail("Slurm's %s isn't on the PATH; under another scheduler, use --shard and occlua merge", program)
    end
  end
  if (os.getenv "SBATCH_CLUSTERS" or "") ~= "" then
    problem.raise "SBATCH_CLUSTERS would send the job where squeue doesn't look; set SLURM_CLUSTERS in its place"
  end
end

---@param configuration string what `scontrol show config` prints
---@return integer? tasks the most in an array that is counted from 1
---@return string? setting that says so
function slurm.array_limit(configuration)
  local size = tonumber(configuration:match "MaxArraySize%s*=%s*(%d+)")
  local tasks = tonumber(configuration:match "max_array_tasks=(%d+)")
  if tasks and (not size or tasks < size - 1) then
    return tasks, "max_array_tasks=" .. tasks
  end
  return size and math.max(size - 1, 0), size and "MaxArraySize=" .. size -- the last index is one less than the size
end

---Refuses an array that the cluster would. Where its settings can't be read, sbatch has the last word.
---@param count integer
function slurm.check_size(count)
  local most, setting = slurm.array_limit(call { "scontrol", "show", "config" } or "")
  if most and count > most then
    problem.raise("slurm: %d tasks are too many; this cluster's %s allows %d in an array", count, setting, most)
  end
end

---@param indices integer[] rising
---@return string as "1-3,7"
function slurm.ranges(indices)
  local ranges, first = {}, nil
  for i, index in ipairs(indices) do
    first = first or index
    if indices[i + 1] ~= index + 1 then
      ranges[#ranges + 1], first = first == index and tostring(index) or first .. "-" .. index, nil
    end
  end
  return table.concat(ranges, ",")
end

---@param folder string absolute
---@param name string in which %a is the task's index
---@return string? pattern for --output; nil for a folder with a backslash, which turns every replacement off
function slurm.log_pattern(folder, name)
  return not folder:find "\\" and folder:gsub("%%", "%%%%") .. "/" .. name or nil
end

---@param array { name: string, indices: integer[], script: string, log: string?, options: string[] }
---@return integer job
function slurm.submit(array)
  local output, wrong = call(lists.concat({ "sbatch", "--nodes=1", "--ntasks=1", "--requeue" }, array.options, {
    "--parsable",
    "--job-name=" .. array.name,
    "--array=" .. slurm.ranges(array.indices),
    "--output=" .. (array.log or "/dev/null"),
    "--open-mode=append",
    array.script,
  }))
  if not output then
    return problem.fail("%s", wrong)
  end
  local job
  for line in output:gmatch "[^\n]+" do
    local id = line:match "^(%d+)$" or line:match "^(%d+);"
    if id then
      job = math.tointeger(tonumber(id))
    else
      problem.note("%s", line) -- a site's warning
    end
  end
  return job or problem.fail("sbatch gave no job's id:\n%s", output)
end

---@param listing string lines of "job|index|state|reason"
---@return table<integer, occlua.SlurmTask> tasks by index: the one that is active, or else the latest
function slurm.read_tasks(listing)
  local tasks = {}
  for job, index, state, reason in listing:gmatch "(%d+)|(%d+)|([%u_]+)|([^\n]*)" do
    local task = { job = tonumber(job), state = state, reason = reason, active = not ENDED[state] }
    local rival = tasks[tonumber(index)]
    if not rival or task.active and not rival.active or task.active == rival.active and task.job > rival.job then
      tasks[tonumber(index)] = task
    end
  end
  return tasks
end

---Slurm forgets a task some minutes after its end.
---@param name string
---@return table<integer, occlua.SlurmTask>? tasks by index
---@return string? problem
function slurm.tasks(name)
  local listing, wrong = call {
    "squeue", "--me", "--all", "--array", "--noheader", "--states=all", "--name=" .. name, "--format=%F|%K|%T|%r",
  }
  return listing and slurm.read_tasks(listing), wrong
end

---@param name string
---@return string? problem
function slurm.cancel(name)
  return select(2, call { "scancel", "--me", "--name=" .. name })
end

return slurm
