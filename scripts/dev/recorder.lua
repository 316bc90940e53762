-- What tracing and capturing cost a program. It needs a GPU, nvcc and PyTorch: occlua scripts/dev/recorder.lua
local files = require "occlua.base.files"
local occ = require "occlua"
local shell = require "occlua.base.shell"
local statistics = require "occlua.base.statistics"
local system = require "occlua.native.system"

local ROUNDS = tonumber(arg[1]) or 3
local LARGE_GIB = 2 -- that the case `large` reaches; it changes half

local root = system.realpath(arg[0]):match "^(.*)/scripts/dev/"
local scratch <close> = files.scratch()
local program, printed = scratch.path .. "/program", scratch.path .. "/printed"
assert(shell.run { "nvcc", "-arch=" .. occ.gpu().arch, root .. "/spec/support/program.cu", "-o", program } == 0)

---@param line string of shell, which prints a number or two
---@return string[] command that leaves it in a file
local function printing(line) return { "sh", "-c", ("exec %s >%s"):format(line, shell.quote(printed)) } end

---@return number
---@return number? second
local function last_number()
  local file <close> = assert(io.open(printed))
  return file:read("n", "n")
end

---@param what string
---@param line string
local function compare_in_turn(what, line)
  local bare, traced = {}, {}
  for round = 1, ROUNDS do
    shell.run(printing(line))
    bare[round] = last_number()
    occ.trace { command = printing(line) }
    traced[round] = last_number()
  end
  local before, after = statistics.summarize(bare).median, statistics.summarize(traced).median
  local words = "%s: %.2f bare, %.2f traced: %+.2f, or %+.1f%%"
  print(words:format(what, before, after, after - before, 100 * (after / before - 1)))
end

print(occ.gpu().name)
compare_in_turn("a launch, in µs", shell.quote(program) .. " launches")
compare_in_turn("a training step, in ms", "python3 " .. shell.quote(root .. "/scripts/dev/training_step.py"))

local large = printing(shell.quote(program) .. " large")
shell.run(large)
local _, bare_mib = last_number()
local started = system.now()
assert(not occ.capture { command = large, kernel = "twice" }.problem)
local seconds, mib = last_number()
local words = "a capture of %d GiB: %.2f s a GiB in the program, %.2f with both runs and the replay; %+d MiB of memory"
print(words:format(LARGE_GIB, seconds / LARGE_GIB, (system.now() - started) / LARGE_GIB, mib - bare_mib))
