-- Where a report's numbers came from: the card, driver, compiler and command.
local gpus = require "occlua.gpu"
local lists = require "occlua.base.lists"
local shell = require "occlua.base.shell"
local toolkit = require "occlua.compile.toolkit"

local provenance = {}

---@class occlua.Provenance
---@field card string?
---@field driver string?
---@field compiler string?
---@field command string?

---What `of_rows` gives for a column that no row has.
provenance.NOT_RECORDED = "not recorded"

---@return string
local function local_cards()
  local names = lists.map(gpus.list(), function(gpu) return gpu.name end)
  return table.concat(lists.distinct(names), "; ")
end

---@type { key: string, label: string, here: fun(): string? }[] `here` asks this machine
local FACTS = {
  { key = "card", label = "Card", here = local_cards },
  { key = "driver", label = "Driver", here = function() return gpus.driver() end },
  { key = "compiler", label = "Compiler", here = function() return toolkit.identity().versions end },
  { key = "command", label = "Command", here = shell.command_line },
}

---@param sources occlua.Table[]
---@param column string
---@return string values each once
local function recorded(sources, column)
  local cells = {}
  for _, t in ipairs(sources) do
    if lists.contains(t.columns, column) then
      lists.append(cells, t:distinct(column))
    end
  end
  cells = lists.filter(lists.distinct(cells), function(cell) return cell ~= "" end)
  if #cells == 0 then
    return provenance.NOT_RECORDED
  end
  return table.concat(lists.map(cells, tostring), "; ")
end

---What the rows themselves record. The machine that makes a report need not be the one that measured.
---@param sources occlua.Table[]
---@return occlua.Provenance
function provenance.of_rows(sources)
  return {
    card = recorded(sources, "card"),
    driver = recorded(sources, "driver"),
    compiler = recorded(sources, "compiler"),
  }
end

---@param stated occlua.Provenance what it leaves out is this machine's
---@return occlua.NamedValue[]
function provenance.facts(stated)
  return lists.map(FACTS, function(fact)
    local value = stated[fact.key] or fact.here()
    if not value or value == "" then
      value = "none"
    end
    return { fact.label, value }
  end)
end

return provenance
