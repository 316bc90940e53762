-- Measures the tuner's and the merge's own time for each row, as the rows grow. The rows are replayed, so no compile
-- and no kernel is in the figures.
local files = require "occlua.base.files"
local occ = require "occlua"
local random = require "occlua.base.random"
local shell = require "occlua.base.shell"
local system = require "occlua.native.system"
local values = require "occlua.base.values"

local o, out = occ.command {
  name = "occlua scripts/dev/scaling.lua",
  summary = "Measure the tuner's and the merge's own microseconds for each row",
  { "--rows", "a size to measure; 10000, 100000 and 1000000 by default", check = values.positive, count = "*" },
  { "--shards", "how many stores to merge", check = values.positive, default = 4 },
  "format",
}

---@param path string
---@param count integer rows, with three parameters; one in 50 is a failure
local function record(path, count)
  files.write(path, function(write)
    write "A,B,C,status,time_us\n"
    for i = 0, count - 1 do
      local noise = random.scramble(i) >> 1
      local result = noise % 50 == 0 and "compile_error," or ("ok,%.3f"):format(10 + noise % 1000003 / 1000)
      write(("%d,%d,%d,%s\n"):format(i // 10000, i // 100 % 100, i % 100, result))
    end
  end, true)
end

---@return number seconds of processor time, the system's included, that this process's children have used
local function processor_time()
  local ticks = { files.read "/proc/self/stat":match(".*%) " .. ("%S+ "):rep(13) .. "(%d+) (%d+)") }
  return (ticks[1] + ticks[2]) / 100
end

---Each step is a process of its own, as it is for a user, so that one's garbage isn't charged to the next.
---@param commands string[][] arguments of occlua
---@return number wall seconds
---@return number processor seconds
local function run(commands)
  local started, used = system.now(), processor_time()
  for _, words in ipairs(commands) do
    local status, output = shell.run { system.realpath "/proc/self/exe", table.unpack(words) }
    assert(status == 0, output)
  end
  return system.now() - started, processor_time() - used
end

local rows = {}

---@param count integer
local function measure(count)
  local scratch <close> = files.scratch()
  local plan, store, merged = scratch.path .. "/plan.lua", scratch.path .. "/one.db", scratch.path .. "/all.db"
  record(scratch.path .. "/measured.csv", count)
  files.write(plan, 'return { replay = "measured.csv" }\n')
  local shards, merge = {}, { "merge", merged }
  for i = 1, o.shards do
    merge[#merge + 1] = ("%s/shard-%d.db"):format(scratch.path, i)
    shards[i] = { "tune", plan, "--shard", i .. "/" .. o.shards, "--store", merge[#merge] }
  end
  local function step(name, commands)
    local wall, processor = run(commands)
    rows[#rows + 1] = { step = name, rows = count, wall_us = 1e6 * wall / count, cpu_us = 1e6 * processor / count }
  end
  step("tune", { { "tune", plan, "--store", store } })
  step("resume", { { "tune", plan, "--store", store } })
  step("shards", shards)
  step("merge", { merge })
  step("merge again", { merge })
  local all <close> = require("occlua.store").open(merged)
  assert(all:query "SELECT count(*) AS n FROM rows"[1].n == count, "the merged store lacks rows")
end

for _, count in ipairs(o.rows or { 10000, 100000, 1000000 }) do
  measure(count)
end
out:result(occ.table(rows, { "step", "rows", "wall_us", "cpu_us" }):sort "step")
