-- An outcome as the JSON object in a store's column `cells`, and back. Beside the columns, it has keys of bookkeeping,
-- which docs/formats.md describes.
local columns = require "occlua.results.columns"
local maps = require "occlua.base.maps"

local records = {}

local PER_RUN = columns.names "per_run"

---The key in a record of each field of an outcome that is kept as it is.
local KEY_OF = {
  is_transient = "transient",
  timeout = "timeout",
  check_key = "_check",
  sampling = "_sampling",
  arithmetic = "_arithmetic",
  order = "_order",
}
---The same for a final.
local FINAL_KEY_OF = { is_close = "tie", is_transient = "transient", name = "_finals" }

---@param fields table
---@param cells occlua.Cells
---@param key_of table<string, string>
---@return table record the cells, with those of the fields beside them
local function flatten(fields, cells, key_of)
  local record = maps.without(cells, PER_RUN)
  for field, key in pairs(key_of) do
    record[key] = fields[field]
  end
  return record
end

---@param record table which loses those keys
---@param key_of table<string, string>
---@return table fields with the rest of the record as their `cells`
local function separate(record, key_of)
  local fields = { cells = record }
  for field, key in pairs(key_of) do
    fields[field], record[key] = record[key], nil
  end
  return fields
end

---@param outcome occlua.Outcome
---@return table record
function records.of_outcome(outcome)
  local record = flatten(outcome, outcome.cells, KEY_OF)
  record.final = nil
  if outcome.final then
    record.final = flatten(outcome.final, outcome.final.cells, FINAL_KEY_OF)
  elseif outcome.earlier_final then
    record._earlier_final = flatten(outcome.earlier_final, outcome.earlier_final.cells, FINAL_KEY_OF)
  end
  return record
end

---@param record table which becomes the outcome's cells
---@param p occlua.Parameters
---@param card string
---@return occlua.Outcome
function records.to_outcome(record, p, card)
  local outcome = separate(record, KEY_OF)
  outcome.parameters, outcome.card = p, card
  if type(record.final) == "table" then
    outcome.final = separate(record.final, FINAL_KEY_OF)
  elseif type(record._earlier_final) == "table" then
    outcome.earlier_final = separate(record._earlier_final, FINAL_KEY_OF)
  end
  record.final, record._earlier_final = nil, nil
  return outcome
end

return records
