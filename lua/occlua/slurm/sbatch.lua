-- What a run asks of Slurm: the user's options as sbatch takes them. Each is one word, so that sbatch can't take a part
-- of one for the script.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local text = require "occlua.base.text"

local sbatch = {}

-- These would take the tasks or their logs out of occlua's sight.
local RESERVED = {
  "array", "clusters", "error", "job-name", "open-mode", "output", "quiet", "test-only", "wait", "wrap",
}
local LONG_NAMES = { a = "array", M = "clusters", e = "error", J = "job-name", o = "output", Q = "quiet", W = "wait" }

-- The ways to ask for a GPU.
local GPU_OPTIONS = { "^%-%-gres=", "^%-%-gpus", "^%-G" }
local GPU_VARIABLES = { "SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK" }

---@param name string? an option's long one
local function refuse_reserved(name)
  if lists.contains(RESERVED, name) then
    local advice = name == "clusters" and "; set SLURM_CLUSTERS, which all of Slurm's commands read" or ""
    problem.raise("sbatch: occlua can't follow a job with your own --%s%s", name, advice)
  end
end

---@param written string as "--mem=4G", "mem=4G" or "-C a100"
---@return string option in one word
local function option_of(written)
  local option = written
  if not option:find "^%-" then
    option = "--" .. option
  end
  option = option:gsub("^(%-%-[%w-]+)%s+", "%1="):gsub("^(%-%a)%s+", "%1")

  local long_name = option:match "^%-%-([%w-]+)"
  local letter = option:match "^%-(%a)"
  if not long_name and not letter then
    problem.raise("sbatch: expected an option such as --mem=4G, got '%s'", written)
  end
  refuse_reserved(long_name or LONG_NAMES[letter])
  return option
end

---@param options string[]
---@return boolean whether they do, or the environment does
local function asks_for_gpu(options)
  return lists.any(options, function(option) return text.matches_any(option, GPU_OPTIONS) end)
    or lists.any(GPU_VARIABLES, os.getenv)
end

---@param asked occlua.TuneOptions without the defaults
---@param needs_gpu boolean
---@return string[] options for sbatch
function sbatch.options(asked, needs_gpu)
  local named = {
    partition = asked.partition,
    account = asked.account,
    time = asked.time_limit,
    ["cpus-per-task"] = asked.jobs,
  }
  if asked.gres ~= "none" then
    named.gres = asked.gres
  end
  local options = lists.map(maps.keys(named), function(name) return ("--%s=%s"):format(name, named[name]) end)
  lists.append(options, lists.map(asked.sbatch --[[@as table]] or {}, option_of))
  if needs_gpu and not asked.gres and not asks_for_gpu(options) then
    table.insert(options, "--gres=gpu:1")
  end
  return options
end

return sbatch
