-- Measures the tuner's and the merge's own time for each row, as the rows grow. The rows are replayed, so no compile
-- and no kernel is in the figures.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local occ = require "occlua"
local random = require "occlua.base.random"
local shell = require "occlua.base.shell"
local store = require "occlua.store"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local o, out = occ.command {
  name = "occlua scripts/dev/scaling.lua",
  summary = "Measure the tuner's and the merge's own microseconds for each row",
  { "--rows", "a size to measure; 10000, 100000 and 1000000 by default", check = values.positive, count = "*" },
  { "--shards", "how many stores to merge", check = values.positive, default = 4 },
  "format",
}

local TICKS_PER_SECOND = 100

local program = system.realpath "/proc/self/exe"

---Writes a space to replay.
---@param path string
---@param count integer rows, with three parameters; one in 50 is a failure
local function record(path, count)
  files.write(path, function(write)
    write "A,B,C,status,time_us\n"
    for i = 0, count - 1 do
      local noise = random.scramble(i) >> 1
      local result = "compile_error,"
      if noise % 50 ~= 0 then
        result = ("ok,%.3f"):format(10 + noise % 1000003 / 1000)
      end
      write(("%d,%d,%d,%s\n"):format(i // 10000, i // 100 % 100, i % 100, result))
    end
  end, true)
end

---@return number seconds of processor time, the system's included, that this process's children have used
local function processor_time()
  local fields_before = ".*%) " .. ("%S+ "):rep(13) -- up to cutime and cstime, which are the 16th and the 17th
  local user_ticks, system_ticks = files.read "/proc/self/stat":match(fields_before .. "(%d+) (%d+)")
  return (tonumber(user_ticks) + tonumber(system_ticks)) / TICKS_PER_SECOND
end

---Each step is a process of its own, as it is for a user, so that one's garbage isn't charged to the next.
---@param commands string[][] arguments of occlua
---@return number wall seconds
---@return number processor seconds
local function run(commands)
  local started = system.now()
  local used = processor_time()
  for _, words in ipairs(commands) do
    local status, output = shell.run(lists.concat({ program }, words))
    assert(status == 0, output)
  end
  return system.now() - started, processor_time() - used
end

local rows = {}

---Adds a row for each step.
---@param count integer
local function measure(count)
  local scratch <close> = files.scratch()
  local plan = scratch.path .. "/plan.lua"
  record(scratch.path .. "/measured.csv", count)
  files.write(plan, 'return { replay = "measured.csv" }\n')

  local tune = { "tune", plan, "--store", scratch.path .. "/one.db" }
  local merged_path = scratch.path .. "/all.db"
  local merge = { "merge", merged_path }
  local tune_shards = {}
  for i = 1, o.shards do
    local shard_path = ("%s/shard-%d.db"):format(scratch.path, i)
    table.insert(tune_shards, { "tune", plan, "--shard", i .. "/" .. o.shards, "--store", shard_path })
    table.insert(merge, shard_path)
  end

  local function step(name, commands)
    local wall, processor = run(commands)
    table.insert(rows, { step = name, rows = count, wall_us = 1e6 * wall / count, cpu_us = 1e6 * processor / count })
  end
  step("tune", { tune })
  step("resume", { tune })
  step("shards", tune_shards)
  step("merge", { merge })
  step("merge again", { merge })

  local merged <close> = store.open(merged_path)
  assert(merged:query "SELECT count(*) AS n FROM rows"[1].n == count, "the merged store lacks rows")
end

for _, count in ipairs(o.rows or { 10000, 100000, 1000000 }) do
  measure(count)
end
out:result(occ.table(rows, { "step", "rows", "wall_us", "cpu_us" }):sort "step")
