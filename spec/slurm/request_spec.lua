-- What is said to Slurm, what is understood of its answers, and what is refused before it is asked. No Slurm is needed.
local assert = require "luassert"
local fixtures = require "slurm.fixtures"
local h = require "support.helpers"
local sbatch = require "occlua.slurm.sbatch"
local slurm = require "occlua.slurm.commands"

describe("sbatch's options", function()
  it("are the user's, in sbatch's words", function()
    assert.same(
      { "--account=my lab", "--cpus-per-task=8", "--gres=gpu:a100:2", "--partition=p", "--time=2:00:00" },
      sbatch.options(
        { partition = "p", account = "my lab", time_limit = "2:00:00", gres = "gpu:a100:2", jobs = 8 },
        true
      )
    )
    assert.same(
      { "--mem=4G", "--qos=low", "-Ca100", "--comment=two words", "--exclusive" },
      sbatch.options({ sbatch = { "--mem=4G", "qos=low", "-C a100", "--comment two words", "exclusive" } }, false)
    )
  end)

  it("ask for one GPU only where one is needed, and the user has asked for none", function()
    assert.same({ "--gres=gpu:1" }, sbatch.options({}, true))
    assert.same({}, sbatch.options({}, false))
    assert.same({}, sbatch.options({ gres = "none" }, true))
    assert.same({ "--gpus-per-task=2" }, sbatch.options({ sbatch = { "--gpus-per-task=2" } }, true))
  end)

  it("can't replace those by which occlua follows the job", function()
    h.refuses("your own --array", sbatch.options, { sbatch = { "--array=1-2" } }, false)
    h.refuses("your own --output", sbatch.options, { sbatch = { "-o log" } }, false)
    h.refuses("set SLURM_CLUSTERS", sbatch.options, { sbatch = { "clusters=far" } }, false)
    h.refuses("expected an option such as --mem=4G", sbatch.options, { sbatch = { "--" } }, false)
  end)

  it("name indices in ranges, and a log's folder as text", function()
    assert.equal("1-3,7,9-10", slurm.ranges { 1, 2, 3, 7, 9, 10 })
    assert.equal("/50%%j/shard-%a.log", slurm.log_pattern("/50%j", "shard-%a.log"))
    assert.is_nil(slurm.log_pattern("/a\\b", "shard-%a.log"))
  end)
end)

describe("Slurm's answers", function()
  it("give an array's limit: the last index is one less than MaxArraySize", function()
    assert.same({ 1000, "MaxArraySize=1001" }, { slurm.array_limit "MaxArraySize            = 1001\n" })
    assert.same({ 0, "MaxArraySize=0" }, { slurm.array_limit "MaxArraySize = 0\n" })
    assert.same(
      { 50, "max_array_tasks=50" },
      { slurm.array_limit "MaxArraySize = 100001\nSchedulerParameters = defer,max_array_tasks=50\n" }
    )
    assert.is_nil((slurm.array_limit ""))
  end)

  it("give each shard's latest task, and count a requeued or unknown state as active", function()
    local tasks = slurm.read_tasks(table.concat({
      "CLUSTER: far",
      "12|1|PENDING|Resources",
      "9|1|TIMEOUT|TimeLimit",
      "9|2|CANCELLED|None",
      "12|2|PREEMPTED|None",
      "9|3|REQUEUE_HOLD|JobHeldUser",
      "9|4|SOMETHING_NEW|None",
    }, "\n"))
    assert.same({ job = 12, state = "PENDING", reason = "Resources", active = true }, tasks[1])
    assert.same({ job = 12, state = "PREEMPTED", reason = "None", active = false }, tasks[2])
    assert.is_true(tasks[3].active and tasks[4].active)
  end)
end)

describe("occlua tune --slurm", function()
  -- With nothing on the PATH, no mistake here can reach a cluster.
  local function without_slurm(words)
    local folder = h.folder { ["m.csv"] = fixtures.recording(), ["plan.lua"] = 'return { replay = "m.csv" }' }
    local ran = h.shell(("PATH=/nowhere %s %s"):format(h.quote(h.program), words), folder)
    assert.equal("m.csv\nplan.lua\n", (h.output("ls", folder)))
    return ran
  end

  it("says that Slurm is missing, and what to do without it", function()
    local ran = without_slurm "tune plan.lua --slurm 2"
    assert.equal(1, ran.status)
    h.has(ran.err, "sbatch isn't on the PATH", "--shard and occlua merge")
  end)

  it("refuses options that don't go together", function()
    for words, why in pairs {
      ["--slurm 0"] = "--slurm: expected a whole number",
      ["--slurm 2 --shard 1/2"] = "it deals the shards itself",
      ["--slurm 2 --gpus 0,1"] = "--gres gpu:2",
      ["--detach"] = "detach is for a run on Slurm",
      ["--partition p"] = "partition is for a run on Slurm",
    } do
      local ran = without_slurm("tune plan.lua " .. words)
      assert.equal(2, ran.status)
      h.has(ran.err, why)
    end
  end)

  it("refuses what a script can't send to a task", function()
    for call, why in pairs {
      ['{ replay = "m.csv" }, { slurm = 2 }'] = "give its path",
      ['"plan.lua", { slurm = 2, strategy = print }'] = "the path of a Lua file",
      ['"plan.lua", { slurm = 2, objective = print }'] = "put it in the plan",
      ['"plan.lua", { slurm = 2, changes = { where = print } }'] = "put it in the plan",
    } do
      h.has(without_slurm("-e " .. h.quote('require("occlua").tune(' .. call .. ")")).err, why)
    end
  end)
end)
