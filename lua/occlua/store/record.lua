-- An outcome as the JSON object in a store's column `cells`, and back. Beside the columns, it has three keys of
-- bookkeeping: `final`, `transient` and `timeout`. docs/formats.md describes them.
local columns = require "occlua.results.columns"
local maps = require "occlua.base.maps"

local records = {}

local PER_RUN = columns.names "per_run"

---@param outcome occlua.Outcome
---@return table record
function records.of_outcome(outcome)
  local record = maps.without(outcome.cells, PER_RUN)
  record.transient, record.timeout, record.final = outcome.is_transient, outcome.timeout, nil
  local final = outcome.final or outcome.earlier_final
  if final then
    record.final = maps.merge(final.cells, { tie = final.is_close, transient = final.is_transient })
  end
  return record
end

---@param record table which becomes the outcome's cells
---@param p occlua.Parameters
---@param card string
---@return occlua.Outcome
function records.to_outcome(record, p, card)
  local outcome =
    { parameters = p, cells = record, card = card, is_transient = record.transient, timeout = record.timeout }
  local final = record.final
  if type(final) == "table" then
    outcome.final =
      { cells = maps.without(final, { "tie", "transient" }), is_close = final.tie, is_transient = final.transient }
  end
  record.final, record.transient, record.timeout = nil, nil, nil
  return outcome
end

return records
