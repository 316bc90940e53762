-- Other tuners' results: T4 files and Kernel Tuner's cache, in and out.
local cells = require "occlua.formats.tuners.cells"
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local outcomes = require "occlua.results.outcome"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local values = require "occlua.base.values"

local foreign = {}

local FORMATS = { t4 = require "occlua.formats.tuners.t4", kernel_tuner = require "occlua.formats.tuners.kernel_tuner" }

---@param path string
---@param text string
---@return occlua.Table? rows nil if the text is neither
---@return occlua.Tuning?
function foreign.read(path, text)
  local is_cache = text:find('"tune_params_keys"', 1, true)
  if not text:find "^%s*{" or not (is_cache or text:find '"results"%s*:%s*%[') then
    return nil
  end
  -- Python writes these, and a run that was interrupted leaves its last two braces out.
  text = text:gsub("([:,[] ?)%-?Infinity%f[%W]", "%1null"):gsub("([:,[] ?)NaN%f[%W]", "%1null")
  local last = text:sub(-64):match "(%S)%s*$"
  if is_cache and (last == "," or last == "{") then
    text = text:match(last == "," and "^(.*)," or "^.*{") .. "}}"
  end
  local document, keys = problem.try(json.decode, text, path)
  if not document then -- a cache has a line for each entry, and the last may be cut short
    local whole = is_cache and text:match '^(.*}),%s*\n%s*"[^\n]*$'
    document, keys = json.decode(whole and whole .. "}}" or text, path)
    problem.warn("%s ends in the middle of an entry, which is left out", path)
  end
  local objective = cells.as_table(document.objective)[1] or document.objective
  if is_cache and objective and objective ~= "time" then
    problem.note("%s was tuned for %s; its rows are ranked by time unless a replay has an objective", path, objective)
  end
  local rows, names = FORMATS[is_cache and "kernel_tuner" or "t4"].read(document, path, lists.positions(keys))
  local all = lists.map(rows, function(row) return outcomes.of_row(row, names) end)
  local t, summary = results.conclude(all, names, {})
  summary.kernel = values.word(document.kernel_name)
  summary.head = is_cache and maps.pick(document, { "problem_size", "tune_params_keys" }) or nil
  return t, summary
end

---Writes results for other tuners and their dashboards.
---@param from string|occlua.Table a store, or anything else that occ.load reads
---@param path string
---@param format "t4"|"kernel_tuner"
function foreign.export(from, path, format)
  options.value("occ.export: format", values.one_of { "t4", "kernel_tuner" }, format)
  local t, about = from, nil
  if not require("occlua.table").is_table(from) then
    t, about = require("occlua.formats.load").file(from --[[@as string]])
  end
  ---@cast t occlua.Table
  local cards = lists.positions(t.columns).card and t:distinct "card" or {}
  if #cards > 1 then
    problem.raise(
      "occ.export: such a file holds one card, and these rows are of %s; export t:where{ card = ... }",
      table.concat(cards, " and ")
    )
  end
  t = t:where(function(row) return cells.MEASURED[row.status] end)
  if #t == 0 then
    problem.raise "occ.export: there is no measured row"
  end
  files.write(
    options.value("occ.export", values.word, path),
    function(emit) FORMATS[format].write(t, results.parameters(t), emit, about) end
  )
end

return foreign
