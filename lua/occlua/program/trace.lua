-- occ.trace: a program's kernels by cost, from a run of it or from a profiler's file.
local devices = require "occlua.devices"
local listing = require "occlua.program.listing"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local profilers = require "occlua.formats.profilers"
local recorder = require "occlua.program.recorder"
local tuned = require "occlua.program.tuned"
local values = require "occlua.base.values"

local trace = {}

---@class occlua.TraceOptions
---@field command string[]? a program and its arguments
---@field file string? in its place, a profiler's export or a saved trace
---@field device occlua.DeviceRef? to predict the same launches for
---@field tuned string? the output of sweep_program.lua, whose winners are to run in place of the shipped code

local CHECKS = { command = recorder.check_command, file = values.word, device = values.any, tuned = values.word }

---@param settings occlua.TraceOptions
---@return occlua.Table
---@return occlua.ProgramRun? run for a command
function trace.trace(settings)
  local checked = options.read("occ.trace", CHECKS, settings)
  if (checked.command == nil) == (checked.file == nil) then
    problem.raise "occ.trace: give either a command or a file"
  elseif checked.tuned and checked.file then
    problem.raise "occ.trace: tuned is for a command"
  end
  local device = checked.device and devices.resolve(checked.device) -- so that a wrong one is refused before the run
  if checked.file then
    return listing.of(profilers.read(checked.file), device)
  end
  local winners = checked.tuned and tuned.open(checked.tuned)
  local run = recorder.run { command = checked.command, tuned = winners and winners.folder }
  if #run.groups == 0 then
    problem.warn("%s started CUDA, but no kernel of it was seen to run", checked.command[1])
  end
  if winners then
    tuned.tell_use(winners, run)
  end
  return listing.of(run.groups, device), run
end

return trace
