-- occ.confirm: runs a program with its shipped code and with the winners, in turn, and gives the gains that were seen
-- there. A gain counts only if every tuned run beat every shipped one.
local Table = require "occlua.table"
local lists = require "occlua.base.lists"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local recorder = require "occlua.program.recorder"
local statistics = require "occlua.base.statistics"
local tuned = require "occlua.program.tuned"
local values = require "occlua.base.values"

local confirm = {}

local DEFAULT_ROUNDS = 3
local LEAST_GAIN = 1.02
local MOST_EXPLAINED = 1.25 -- a program that saves more than so many times what its kernels do was lucky
local COLUMNS = { "name", "shipped_us", "tuned_us", "gain", "confirmed", "paste", "message", "symbol" }

---@class occlua.Gain
---@field shipped_us number the median of the runs
---@field tuned_us number
---@field gain number how many times as fast
---@field confirmed boolean

---@class occlua.Confirmation
---@field kernels occlua.Gain of the time of all kernels
---@field program occlua.Gain of the program's time from start to end, traced

---@alias occlua.RunsInTurn { shipped: occlua.ProgramRun[], tuned: occlua.ProgramRun[] }

---Each goes first in every other round.
---@param command string[]
---@param winners occlua.Tuned
---@param rounds integer
---@return occlua.RunsInTurn
local function run_in_turn(command, winners, rounds)
  local runs, folders = { shipped = {}, tuned = {} }, { tuned = winners.folder }
  for round = 1, rounds do
    for _, kind in ipairs(round % 2 == 1 and { "shipped", "tuned" } or { "tuned", "shipped" }) do
      local run = recorder.run { command = command, tuned = folders[kind], is_repeat = true }
      if kind == "tuned" and run.status ~= runs.shipped[1].status then
        local words = "with the winners in it, %s ended with status %d and not %d; don't use them"
        problem.fail(words, command[1], run.status, runs.shipped[1].status)
      end
      recorder.require_whole(run)
      table.insert(runs[kind], run)
    end
  end
  return runs
end

---@param runs occlua.RunsInTurn
---@param microseconds_of fun(run: occlua.ProgramRun): number
---@return occlua.Gain
local function gain_in(runs, microseconds_of)
  local before, after = lists.map(runs.shipped, microseconds_of), lists.map(runs.tuned, microseconds_of)
  local shipped_us, tuned_us = statistics.summarize(before).median, statistics.summarize(after).median
  local gain = shipped_us / tuned_us
  local always_won = math.max(table.unpack(after)) < math.min(table.unpack(before))
  return { shipped_us = shipped_us, tuned_us = tuned_us, gain = gain, confirmed = always_won and gain >= LEAST_GAIN }
end

---@param run occlua.ProgramRun
---@param symbol string? nil for all kernels
---@return number microseconds
---@return integer launches
local function cost_in(run, symbol)
  local total_us, launches = 0, 0
  for _, group in ipairs(run.groups) do
    if not symbol or group.symbol == symbol then
      total_us, launches = total_us + group.total_us, launches + group.launches
    end
  end
  return total_us, launches
end

---A program that runs for a set time launches a faster kernel more often, so times are for as many launches as in the
---first run.
---@param kernel occlua.TunedKernel
---@param runs occlua.RunsInTurn
---@return table row
local function row_for(kernel, runs)
  local unused = lists.find(runs.tuned, function(run) return tuned.why_unused(kernel, run) end)
  local row = { confirmed = false, message = unused and tuned.why_unused(kernel, unused) }
  if not unused then
    local _, usual_launches = cost_in(runs.shipped[1], kernel.symbol)
    row = gain_in(runs, function(run)
      local total_us, launches = cost_in(run, kernel.symbol)
      return total_us * usual_launches / math.max(1, launches)
    end) --[[@as table]]
  end
  row.name, row.symbol, row.paste = names.brief(kernel.name), kernel.symbol, kernel.paste
  return row
end

local CHECKS = { command = recorder.check_command, tuned = values.word, rounds = values.integer(1, 1000) }

---@param settings { command: string[], tuned: string, rounds: integer? } the program is run twice in each round
---@return occlua.Table rows one for each winner
---@return occlua.Confirmation? whole nil where there is no winner, and so nothing was run
function confirm.confirm(settings)
  local checked = options.read("occ.confirm", CHECKS, settings, { "command", "tuned" })
  local winners = tuned.open(checked.tuned)
  if #winners.kernels == 0 then
    return Table.of_rows({}, COLUMNS)
  end
  local runs = run_in_turn(checked.command, winners, checked.rounds or DEFAULT_ROUNDS)
  local rows = lists.map(winners.kernels, function(kernel) return row_for(kernel, runs) end)
  local whole = {
    kernels = gain_in(runs, function(run) return (cost_in(run)) end),
    program = gain_in(runs, function(run) return 1e6 * run.seconds end),
  }
  local function saving(gain) return gain.shipped_us - gain.tuned_us end
  if not whole.kernels.confirmed or saving(whole.program) > MOST_EXPLAINED * saving(whole.kernels) then
    whole.program.confirmed = false
  end
  return Table.of_rows(rows, COLUMNS), whole
end

return confirm
