-- An observer measures something of a configuration that has passed its check. Each is one file of this folder, and
-- the cells that it gives become columns. Both the tuner and its GPU workers load it.
local lists = require "occlua.base.lists"
local modules = require "occlua.base.modules"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local observers = {}

---What the tuner tells an observer.
---@class occlua.Observation
---@field first_us number the time of the checked run, which has just ended
---@field cutoff_us number? the time past which it is a clear loser
---@field flush_l2 boolean?
---@field samples integer? take exactly so many

---@class occlua.Observer
---@field is_wanted fun(plan: occlua.Plan, settings: occlua.TuneOptions): boolean asked in the tuner
---@field observe fun(workload: occlua.Workload, observation: occlua.Observation): occlua.Cells called in the worker
---@field main_column string? a row lacks it only where this machine kept the observer from working

local FOLDER = "occlua.tune.observers"

---@param name string
---@return occlua.Observer
function observers.named(name) return (require(FOLDER .. "." .. name)) end

---What `observe` takes: names in a list, or with commas between them.
---@type occlua.Check
function observers.check(value)
  local words, wrong = values.words(value)
  if not words then
    return nil, wrong
  end
  local optional = lists.filter(modules.names_in(FOLDER), function(name) return name ~= "time" end)
  return values.list_of(values.one_of(optional))(text.fields(table.concat(words, ","), ", "))
end

---@param names string[]
---@param cells occlua.Cells of a row that passed
---@return boolean whether one of those observers couldn't work when the row was measured
function observers.left_a_gap(names, cells)
  return lists.any(names, function(name)
    local column = observers.named(name).main_column
    return column ~= nil and cells[column] == nil
  end)
end

---@param plan occlua.Plan
---@param settings occlua.TuneOptions
---@return string[] names in the order to run them: the time comes first, so that no other can disturb it
function observers.wanted(plan, settings)
  local names = lists.filter(modules.names_in(FOLDER), function(name)
    return observers.named(name).is_wanted(plan, settings)
  end)
  return lists.sorted_by(names, function(name) return name == "time" and 1 or 2 end)
end

return observers
