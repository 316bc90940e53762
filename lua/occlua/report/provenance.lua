-- Where a report's numbers came from: the card, driver, compiler and command.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local shell = require "occlua.base.shell"
local tables = require "occlua.base.tables"

local provenance = {}

---@class occlua.Provenance
---@field card string?
---@field driver string?
---@field compiler string?
---@field command string?

local HERE = {
  card = function()
    local names = tables.map(require("occlua.gpu").list(), function(gpu) return gpu.name end)
    return table.concat(lists.distinct(names), "; ")
  end,
  driver = function() return require("occlua.gpu").driver() end,
  compiler = function() return require("occlua.compile.toolkit").identity().versions end,
  command = shell.command_line,
}

---What the rows themselves record. The machine that makes a report need not be the one that measured.
---@param list occlua.Table[]
---@return occlua.Provenance
function provenance.of_rows(list)
  local recorded = {}
  for _, name in ipairs { "card", "driver", "compiler" } do
    local seen = {}
    for _, t in ipairs(list) do
      seen = maps.merge(seen, lists.positions(t.columns)[name] and t:counts(name) or nil)
    end
    seen[""] = nil
    recorded[name] = next(seen) and table.concat(tables.map(maps.keys(seen), tostring), "; ") or "not recorded"
  end
  return recorded
end

---@param given occlua.Provenance what it leaves out is this machine's
---@return [string, string][] facts
function provenance.facts(given)
  return tables.map({ "card", "driver", "compiler", "command" }, function(name)
    local value = given[name] or HERE[name]() or ""
    return { name:gsub("^%l", string.upper), value ~= "" and value or "none" }
  end)
end

return provenance
