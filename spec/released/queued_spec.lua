-- The first release submitted two tasks, of which one ran before occlua was updated.
local h = require "support.helpers"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local RELEASED = h.spec .. "/data/released"

describe("a run on Slurm that an earlier release queued", function()
  compiling("has its other task run by this one, which then gathers both", function()
    local over_stand_in = stand_in.shell { cards = { "A" }, twins = h.spec .. "/released/twins.lua" }
    local folder = h.folder {
      ["bin/occlua"] = "#!/bin/sh\n" .. over_stand_in .. 'occlua "$@"',
      ["bin/sbatch"] = "#!/bin/sh\necho nothing is left to submit; exit 1",
      ["bin/squeue"] = "#!/bin/sh",
      ["bin/scancel"] = "#!/bin/sh",
      ["bin/scontrol"] = "#!/bin/sh",
    }
    h.output(("cp -R %s/queued/. %s/plans/scale.* . && chmod -R u+w . && chmod +x bin/*"):format(h.quote(RELEASED), h.quote(RELEASED)), folder)
    local script = h.read(folder .. "/plan.db.shards/task.sh"):gsub("/tmp/queued", folder):gsub("/opt/occlua", folder)
    h.write(folder .. "/task.sh", script)

    h.has(select(2, h.output("SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=2 sh task.sh", folder)), "3 rows")

    local found = {}
    for i, row in ipairs(h.json("PATH=$PWD/bin:$PATH occlua tune plan.lua --slurm 2 --format json", folder)) do
      found[i] = ("%d %d %s"):format(row.MODE, row.block, row.status)
    end
    assert.same({ "0 32 ok", "0 64 ok", "1 32 wrong", "1 64 wrong", "2 32 compile_error", "2 64 compile_error" }, found)
  end)
end)
