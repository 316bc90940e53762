-- What became of one configuration. This one type goes from the GPU through the search, the finals and the store. It
-- keeps the user's parameters, the columns and occlua's bookkeeping apart, so that no name of one can hide another's;
-- they are put side by side only in the row that the user gets.
local maps = require "occlua.base.maps"
local statuses = require "occlua.results.statuses"
local values = require "occlua.base.values"

local outcomes = {}

---The `check_key` of a check that reads what no key can cover, such as a file.
outcomes.OPEN_CHECK = "open"

---Values by the names of results/columns.lua, and any others that an observer or a replayed file brings.
---@alias occlua.Cells table<string, any>

---A leader's second measurement.
---@class occlua.Final
---@field cells occlua.Cells that replace those of the first; with a `status`, it failed
---@field is_close boolean? it was within the noise of the best that it was timed with
---@field is_transient boolean? as an outcome's
---@field name string? the same for the finals of one run

---@class occlua.Outcome
---@field parameters occlua.Parameters
---@field cells occlua.Cells as first measured; it always has a `status`
---@field card string?
---@field final occlua.Final?
---@field earlier_final occlua.Final? from the store, and not in force until the finals say so
---@field is_transient boolean? its failure may be the machine's, so a store doesn't hold it against the configuration
---@field timeout number? the seconds that weren't enough for it
---@field check_key string? of all that its check could read, or "open" if that isn't known; nil from the first release
---@field sampling "one"|"few"|"full"|nil how it was timed: as a clear loser, under a cutoff, or with none
---@field arithmetic occlua.Arithmetic? the units whose peak its flops are set against
---@field work_key string? the same for the same code, launches and data; only where it was built in this run
---@field key string? of its job in the store
---@field is_reused boolean? it came from the store
---@field order integer? its place among the rows, which also decides between equal scores
---@field timed_with any? the same for outcomes that met in one run's finals: a store's run, or a shard
---@field is_winner boolean? set by results/ranking.lua
---@field is_tie boolean? likewise

---@class occlua.Failure
---@field status occlua.Status
---@field message string
---@field is_transient boolean?
---@field timeout number?

---@param p occlua.Parameters
---@param cells occlua.Cells what is known of it
---@param failure occlua.Failure
---@return occlua.Outcome
function outcomes.failed(p, cells, failure)
  return {
    parameters = p,
    cells = maps.merge(cells, { status = failure.status, message = failure.message }),
    is_transient = failure.is_transient,
    timeout = failure.timeout,
  }
end

---Brings a stored outcome up to date with a new check that agrees with it. Its time stays, and so does when and with
---what that was taken.
---@param stored occlua.Outcome
---@param checked occlua.Outcome
function outcomes.confirm(stored, checked)
  local news = maps.without(checked.cells, { "elapsed_s", "driver", "compiler" })
  stored.cells = maps.merge(maps.without(stored.cells, { "result", "message" }), news)
  stored.check_key, stored.arithmetic, stored.work_key = checked.check_key, checked.arithmetic, checked.work_key
end

---@param p occlua.Parameters
---@return table labels the values as a Table holds them, with {16, 16} as "16x16"
function outcomes.labels(p)
  local labels = {}
  for name, value in pairs(p) do
    labels[name] = values.label(value)
  end
  return labels
end

---@param outcome occlua.Outcome
---@return occlua.Cells cells with those of its final in force; not to be changed
function outcomes.cells(outcome)
  if not outcome.final then
    return outcome.cells
  end
  local cells = maps.merge(outcome.cells, outcome.final.cells)
  if outcome.final.cells.status then
    cells.time_us, cells.gflops, cells.gbps, cells.share_of_peak = nil, nil, nil, nil
    cells.objective, cells.energy_mj, cells.power_w = nil, nil, nil
  end
  return cells
end

---@param cells occlua.Cells or a row
---@return number? score lower is better; nil if it can't win
function outcomes.score_of(cells)
  if statuses.is_sound(cells.status) then
    return cells.objective or cells.time_us
  end
end

---@param outcome occlua.Outcome
---@return number? score
function outcomes.score(outcome) return outcomes.score_of(outcomes.cells(outcome)) end

---@param outcome occlua.Outcome
---@return table row as the user sees it; a parameter hides a column of its name
function outcomes.row(outcome)
  local row = maps.copy(outcomes.cells(outcome))
  row.card, row.reused, row.winner, row.tie = outcome.card, outcome.is_reused, outcome.is_winner, outcome.is_tie
  for name, value in pairs(outcome.parameters) do
    row[name] = values.label(value)
  end
  return row
end

---For rows that were saved flat: a shard's, or another tuner's.
---@param row table
---@param names string[] its parameters
---@return occlua.Outcome
function outcomes.of_row(row, names)
  local cells = maps.without(row, names)
  local outcome = { parameters = maps.pick(row, names), cells = cells, card = cells.card, is_reused = cells.reused }
  if cells.tie == true then
    outcome.final = { cells = {}, is_close = true }
  end
  cells.card, cells.reused, cells.winner, cells.tie = nil, nil, nil, nil
  return outcome
end

return outcomes
