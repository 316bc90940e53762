-- The facts that an input may record of a kernel. Every reader gives them in one form, a list for each.
local lists = require "occlua.base.lists"
local values = require "occlua.base.values"

local facts = {}

---The first columns of occ.inspect, in their order.
facts.LEADING = {
  "name",
  "symbol",
  "arch",
  "registers",
  "static_smem",
  "barriers",
  "stack",
  "spill_stores",
  "spill_loads",
  "max_threads",
  "required_cluster",
  "from",
}

---Its last columns. A new fact goes here, so that no released column moves.
facts.TRAILING = { "call_spills" }

facts.NAMES = lists.concat(facts.LEADING, facts.TRAILING)

---@param kernels table<string, any>[] each with `name`, `symbol` and `registers`; a field that is no fact is ignored
---@param why string what to say after the file's name if there is no kernel
---@return occlua.KernelColumns
function facts.as_columns(kernels, why)
  local columns = {}
  for _, fact in ipairs(facts.NAMES) do
    local cells = {}
    for row, kernel in ipairs(kernels) do
      cells[row] = values.label(kernel[fact])
    end
    columns[fact] = cells
  end
  return { count = #kernels, lists = columns, why = why }
end

return facts
