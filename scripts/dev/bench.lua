-- Measures occlua's own speed, beside its baselines, in one run: make bench
local files = require "occlua.base.files"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local paths = require "occlua.base.paths"
local shell = require "occlua.base.shell"
local statistics = require "occlua.base.statistics"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local program = assert(system.realpath "/proc/self/exe")
package.cpath = ("%s/spec/?.so;%s/../spec/lib/?.so;"):format(paths.folder_of(program), paths.folder_of(program))
  .. package.cpath
local header = require "header"
local scratch <close> = files.scratch()
local rows = {}

---@param what string
---@param target string
---@param format string
---@param ... any
local function report(what, target, format, ...)
  rows[#rows + 1] = { what = what, measured = format:format(...), target = target }
end

---Runs the functions in turn, so that a change in the machine's load meets them all.
---@param rounds integer
---@param ... function
---@return number ... median seconds of each
local function race(rounds, ...)
  local samples = tables.map({ ... }, function(f) return { run = f } end)
  for _ = 1, rounds do
    for _, each in ipairs(samples) do
      local start = system.now()
      each.run()
      table.insert(each, system.now() - start)
    end
  end
  return table.unpack(tables.map(samples, function(each) return statistics.summarize(each).median end))
end

---@param ... string a command, whose output goes to a file
---@return fun(): string run gives its errors
local function command(...)
  local argv = { "sh", "-c", 'exec "$@" >"$0"', scratch.path .. "/out", ... }
  return function()
    local status, errors = shell.run(argv)
    return status == 0 and errors or error(errors)
  end
end

---@param ... string
---@return number megabytes
local function peak_memory(...) return tonumber(command("time", "-f", "%M", ...)():match "(%d+)%s*$") / 1024 end

local SWEEP = [[local occ = require "occlua"
  return occ.sweep { device = "9.0", over = { block = occ.range(1, 1024), registers = occ.range(1, 255),
    dynamic_smem = occ.range(0, (%d - 1) * %d, %d) } }:counts "blocks_per_sm"]]

local function sweeps()
  local device = maps.merge(occ.device "9.0", { major = 9, minor = 0, sm_count = 1 })
  local sweep, ours, theirs = assert(load(SWEEP:format(40, 5800, 5800))), {}, {}
  local own, loop = race(
    5,
    function() ours = sweep() end,
    function() theirs = header.counts(device, 1024, 255, 40, 5800) end
  )
  for blocks, count in pairs(theirs) do
    assert(ours[blocks] == count, "the sweep and the header differ")
  end
  report(
    "sweep and count 10.4 million rows",
    "20 times",
    "%.2f ms; header %.0f ms; %.0f times",
    1e3 * own,
    1e3 * loop,
    loop / own
  )
  local idle, large = peak_memory(program, "-e", "require 'occlua'.device '9.0'"), SWEEP:format(4000, 58, 58)
  report(
    "its memory",
    "2 bytes a row",
    "%.2f bytes a row",
    2 ^ 20 * (peak_memory(program, "-e", SWEEP:format(40, 5800, 5800)) - idle) / 10444800
  )
  report(
    "count 1.04 billion rows",
    "200 MB",
    "%.1f ms, %.1f MB in all",
    1e3 * race(3, assert(load(large))),
    peak_memory(program, "-e", large)
  )
end

local function calculator()
  local occupancy, lines = occ.occupancy, { "device,block,registers,dynamic_smem" }
  report("one occ.occupancy call", "3 µs", "%.2f µs", 5 * race(5, function()
    for i = 1, 200000 do
      occupancy { device = "h100", block = 256, registers = i % 200, dynamic_smem = 4096 }
    end
  end))
  report(
    "occlua calc, start to exit",
    "10 ms",
    "%.1f ms",
    1e3
      * race(
        41,
        function() shell.run { program, "calc", "--device", "8.6", "--block", "256", "--registers", "32" } end
      )
  )
  math.randomseed(1)
  for i = 2, 1000001 do
    lines[i] = ("%s,%d,%d,%d"):format(
      i % 2 == 0 and "8.6" or "h100",
      math.random(1024),
      math.random(255),
      math.random(0, 99999)
    )
  end
  files.write(scratch.path .. "/in.csv", table.concat(lines, "\n"))
  report(
    "--batch of a million rows",
    "2 s",
    "%.2f s",
    race(3, command(program, "calc", "--batch", scratch.path .. "/in.csv"))
  )
end

---@param name string
local function inspection(name)
  local nvcc = require("occlua.compile.toolkit").nvcc()
  local library = nvcc and ("%s/../lib64/lib%s.so"):format(paths.folder_of(nvcc.path), name)
  local cuobjdump = nvcc
      and files.kind(paths.folder_of(nvcc.path) .. "/cuobjdump")
      and paths.folder_of(nvcc.path) .. "/cuobjdump"
    or shell.find "cuobjdump"
  if not (library and cuobjdump and files.kind(library)) then
    return report("inspect " .. name, "3 times", "skipped: it needs cuobjdump and the library")
  end
  local ours, theirs = { program, "inspect", library }, { cuobjdump, "--dump-resource-usage", library }
  local own, peer = race(7, command(table.unpack(ours)), command(table.unpack(theirs)))
  report("inspect " .. name, "3 times", "%.2f s; cuobjdump %.2f s; %.1f times", own, peer, peer / own)
  report(
    "its memory",
    "a quarter",
    "%.0f MB; cuobjdump %.0f MB",
    peak_memory(table.unpack(ours)),
    peak_memory(table.unpack(theirs))
  )
end

assert(shell.find "time", "this needs GNU time (Debian's package time)")
print(("%s, %d cores"):format(files.read "/proc/cpuinfo":match "model name%s*: ([^\n]*)" or "a CPU", system.cores()))
sweeps()
calculator()
inspection "cublas"
inspection "cusparse"
print(occ.table(rows, { "what", "measured", "target" }))
