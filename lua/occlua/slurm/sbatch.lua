-- What a run asks of Slurm: the user's options as sbatch takes them.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

local request = {}

-- These would take the tasks or their logs out of occlua's sight.
local RESERVED = {
  "array", "clusters", "error", "job-name", "open-mode", "output", "quiet", "test-only", "wait", "wrap",
}
local SHORT = { a = "array", M = "clusters", e = "error", J = "job-name", o = "output", Q = "quiet", W = "wait" }

---@param word string as "--mem=4G", "mem=4G" or "-C a100"
---@return string option in one word, so that it can't be taken for the script
local function option_of(word)
  local option = word:find "^%-" and word or "--" .. word
  option = option:gsub("^(%-%-[%w-]+)%s+", "%1="):gsub("^(%-%a)%s+", "%1")
  local name = option:match "^%-%-([%w-]+)" or SHORT[option:sub(2, 2)]
  if not name and not option:find "^%-%a" then
    problem.raise("sbatch: expected an option such as --mem=4G, got '%s'", word)
  elseif name and lists.positions(RESERVED)[name] then
    problem.raise(
      "sbatch: occlua can't follow a job with your own --%s%s",
      name,
      name == "clusters" and "; set SLURM_CLUSTERS, which all of Slurm's commands read" or ""
    )
  end
  return option
end

---@param options string[]
---@return boolean
local function asks_for_gpu(options)
  for _, option in ipairs(options) do
    if option:find "^%-%-gres=" or option:find "^%-%-gpus" or option:find "^%-G" then
      return true
    end
  end
  local preset = tables.map({ "SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_TASK" }, os.getenv)
  return #preset > 0
end

---@param given occlua.TuneOptions without the defaults
---@param needs_gpu boolean
---@return string[] options for sbatch
function request.options(given, needs_gpu)
  local named = {
    partition = given.partition,
    account = given.account,
    time = given.time_limit,
    gres = given.gres ~= "none" and given.gres or nil,
    ["cpus-per-task"] = given.jobs,
  }
  local options = lists.concat(
    tables.map(maps.keys(named), function(name) return ("--%s=%s"):format(name, named[name]) end),
    tables.map(given.sbatch --[[@as string[] ]] or {}, option_of)
  )
  options[#options + 1] = needs_gpu and not given.gres and not asks_for_gpu(options) and "--gres=gpu:1" or nil
  return options
end

return request
