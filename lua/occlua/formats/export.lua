-- occ.export: the measured rows of one model of card, in another tuner's format.
local Table = require "occlua.table"
local files = require "occlua.base.files"
local formats = require "occlua.formats"
local lists = require "occlua.base.lists"
local load = require "occlua.formats.load"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local statuses = require "occlua.results.statuses"
local values = require "occlua.base.values"

local export = {}

---@param from string|occlua.Table
---@return occlua.Table
---@return occlua.Tuning?
local function rows_of(from)
  if Table.is_table(from) then
    return from --[[@as occlua.Table]]
  end
  return load.file(from --[[@as string]])
end

---@param t occlua.Table
local function check_one_card(t)
  if not lists.contains(t.columns, "card") then
    return
  end
  local cards = t:distinct "card"
  if #cards > 1 then
    problem.raise(
      "occ.export: such a file holds one card, and these rows are of %s; export t:where{ card = ... }",
      table.concat(cards, " and ")
    )
  end
end

---Writes results for other tuners and their dashboards.
---@param from string|occlua.Table a store, or anything else that occ.load reads
---@param path string
---@param format string such as "t4" or "kernel_tuner"
function export.file(from, path, format)
  options.value("occ.export: format", values.one_of(formats.exported_names()), format)
  local t, summary = rows_of(from)
  check_one_card(t)
  local measured = t:where(function(row) return statuses.is_measured(row.status) end)
  if #measured == 0 then
    problem.raise "occ.export: there is no measured row"
  end
  options.value("occ.export", values.word, path)
  local parameters = results.parameters(measured)
  files.write(path, function(emit) formats.tuner_format(format).write(measured, parameters, emit, summary) end)
end

return export
