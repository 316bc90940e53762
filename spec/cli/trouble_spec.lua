-- A machine that gets in the way: each case ends with a clear message or just works, and loses nothing.
local h = require "support.helpers"
local occ = require "occlua"

local compiling = h.with_compiler(it, pending)
local CAN_MOUNT = h.shell "unshare -rm mount -t tmpfs none .".status == 0
local mounting = h.only_if(CAN_MOUNT, "needs unshare, to mount a disk of its own", it, pending)
local both = CAN_MOUNT and compiling or mounting

-- Runs shell lines in which the folder "disk" is so small, and then copies what is there to "left".
local function on_small_disk(size, lines, folder)
  local script = ("mkdir disk && mount -t tmpfs -o size=%s none disk && { %s\n}; status=$?; cp -R disk left; exit $status"):format(size, lines)
  return h.shell("unshare -rm sh -c " .. h.quote(script), folder)
end

local function replay(count)
  local lines = { "X,status,time_us" }
  for x = 1, count do
    lines[x + 1] = ("%d,ok,%d"):format(x, 1 + (x - 7) % count)
  end
  return h.folder { ["rows.csv"] = table.concat(lines, "\n"), ["plan.lua"] = 'return { replay = "rows.csv" }' }
end

local function kernel_project()
  return h.folder { ["plan.lua"] = 'return { file = "k.cu", over = { SIZE = require("occlua").range(1, 6), block = { 32 } } }',
    ["k.cu"] = "__global__ void k(char *x) { __shared__ volatile char s[SIZE]; s[*x] = 1; }" }
end
local DRY = "occlua tune plan.lua --dry --device 8.6 --format csv"

local function sizes_in(path) return occ.load(path):column "static_smem" end

describe("a full disk", function()
  local SAVE = [[occlua -e 'local occ = require "occlua"
    occ.sweep { device = 9, over = { block = occ.range(1, 1024), registers = { 1, 2 } } }:save "disk/t.csv"']]

  mounting("leaves the old file as it was, and nothing beside it", function()
    local folder = h.folder()
    local ran = on_small_disk("32k", "echo old >disk/t.csv; " .. SAVE, folder)
    h.has(ran.err, "can't write disk/t.csv: No space left on device")
    assert.same({ 1, "old\n", "t.csv\n" }, { ran.status, h.read(folder .. "/left/t.csv"), (h.output("ls -A left", folder)) })
  end)

  it("does the same where it is a limit on the size of files", function()
    local folder = h.folder { ["disk/t.csv"] = "old" }
    local ran = h.shell("ulimit -f 16; " .. SAVE, folder)
    h.has(ran.err, "can't write disk/t.csv: File too large")
    assert.same({ 1, "old", "t.csv\n" }, { ran.status, h.read(folder .. "/disk/t.csv"), (h.output("ls -A disk", folder)) })
  end)

  mounting("keeps a store's rows, and the run resumes where there is room", function()
    local folder = replay(3000)
    local ran = on_small_disk("256k", "occlua tune plan.lua --store disk/runs.db --strategy exhaustive --budget 50 >/dev/null && "
      .. "occlua tune plan.lua --store disk/runs.db", folder)
    assert.equal(1, ran.status)
    h.has(ran.err, "the store disk/runs.db", "disk is full")
    local kept = #occ.load(folder .. "/left/runs.db")
    assert.is_true(kept >= 50 and kept < 3000)
    local t, run = occ.tune(folder .. "/plan.lua", { store = folder .. "/left/runs.db" })
    assert.same({ 3000, kept, 7 }, { #t, t:counts "reused"[true], run.winners[1].X })
  end)

  mounting("leaves a store as it was before a merge", function()
    local folder = replay(3000)
    h.output("occlua tune plan.lua --store a.db --strategy exhaustive --budget 50 && occlua tune plan.lua --store b.db", folder)
    local ran = on_small_disk("256k", "cp a.db disk/all.db; occlua merge disk/all.db b.db", folder)
    h.has(ran.err, "the store disk/all.db", "disk is full")
    assert.same({ 1, 50 }, { ran.status, #occ.load(folder .. "/left/all.db") })
  end)

  local with_nvcc = h.only_if(CAN_MOUNT and h.tool "nvcc", "needs unshare and nvcc", it, pending)
  with_nvcc("isn't held against a configuration that nvcc had no room for", function()
    local folder, line = kernel_project(), "OCCLUA_CACHE_MB=0 " .. DRY .. " --compiler nvcc --store runs.db -D SIZE=3"
    local ran = on_small_disk("64k", "TMPDIR=$PWD/disk " .. line, folder)
    assert.equal(1, ran.status)
    h.has(ran.out .. ran.err, "No space left on device")
    h.output(line, folder)
    assert.same({ 3 }, sizes_in(folder .. "/runs.db"))
  end)
end)

describe("the code cache", function()
  for trouble, lines in pairs { ["Read-only file system"] = "mount -o remount,ro disk", ["No space left"] = "cat /dev/zero >disk/filler" } do
    both("costs one warning where it meets: " .. trouble, function()
      local folder = kernel_project()
      local ran = on_small_disk("16k", ("%s 2>/dev/null; XDG_CACHE_HOME=$PWD/disk %s >out.csv"):format(lines, DRY), folder)
      assert.same({ 0, 1 }, { ran.status, select(2, ran.err:gsub("isn't being kept", "")) })
      h.has(ran.err, trouble)
      assert.same({ 1, 2, 3, 4, 5, 6 }, sizes_in(folder .. "/out.csv"))
    end)
  end

  compiling("serves two runs at once, and then holds all that they compiled", function()
    local folder = kernel_project()
    h.output(("export XDG_CACHE_HOME=$PWD/cache; %s >a.csv & %s >b.csv && wait $!"):format(DRY, DRY), folder)
    assert.same({ { 1, 2, 3, 4, 5, 6 }, { 1, 2, 3, 4, 5, 6 } }, { sizes_in(folder .. "/a.csv"), sizes_in(folder .. "/b.csv") })
    assert.equal("0\n", (h.output([[XDG_CACHE_HOME=$PWD/cache occlua -e '
      print(select(2, require("occlua").tune("plan.lua", { dry = true, device = 8.6 })).compiles)']], folder)))
  end)
end)

describe("a store", function()
  it("is made and filled by eight runs at once", function()
    local folder = replay(400)
    h.output("for i in 1 2 3 4 5 6 7 8; do occlua tune plan.lua --store runs.db --shard $i/8 >/dev/null & pids=\"$pids $!\"; done; "
      .. "for pid in $pids; do wait $pid || exit; done", folder)
    assert.equal(400, #occ.load(folder .. "/runs.db"))
  end)

  mounting("is read where it can't be written, and refuses a run there", function()
    local folder = replay(10)
    h.output("occlua tune plan.lua --store runs.db", folder)
    local ran = on_small_disk("1m", "cp runs.db disk; mount -o remount,ro disk; occlua results disk/runs.db && "
      .. "occlua tune plan.lua --store disk/runs.db", folder)
    h.has(ran.out, "10 rows")
    h.has(ran.err, "the store disk/runs.db", "readonly")
  end)
end)

describe("a closed pipe", function()
  it("stops a script in silence, through pcall, and closes what is open", function()
    local folder = h.folder { ["s.lua"] = [[
      local _ <close> = setmetatable({}, { __close = function() io.open("closed", "w"):close() end })
      while true do pcall(print, "line") end]] }
    local out, err = h.output("{ timeout 20 occlua s.lua; echo $? >status; } | head -n 1", folder)
    assert.same({ "line\n", "", "141\n", true }, { out, err, h.read(folder .. "/status"), h.exists(folder .. "/closed") })
  end)

  it("doesn't keep a command from writing its files", function()
    local folder = replay(3000)
    h.output("occlua tune plan.lua --format csv --store runs.db --emit best.h --html report.html 2>&1 | head -n 1", folder)
    h.has(h.read(folder .. "/best.h"), "#define X 7")
    h.has(h.read(folder .. "/report.html"), "</html>")
    assert.same({ 3000, false }, { #occ.load(folder .. "/runs.db"), h.exists(folder .. "/runs.db-wal") })
  end)

  it("still ends the programs that a script starts", function()
    assert.same({ "y\n", "" }, { h.output [[occlua -e 'os.execute "yes | head -n 1"']] })
  end)
end)
