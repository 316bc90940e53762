-- What the formats of other tuners share.
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"

local cells = {}

---The columns that are written besides the parameters and the time.
cells.WRITTEN = { "registers", "spill_stores", "blocks_per_sm", "occupancy", "gflops", "gbps" }

---The statuses of rows that were measured, or failed to be.
cells.MEASURED = lists.positions { "ok", "wrong", "compile_error", "crashed", "unlaunchable", "timed_out" }

---@param value any
---@return table value or an empty one
function cells.as_table(value) return type(value) == "table" and value or {} end

---@param value any
---@return any cell
function cells.of(value) return type(value) == "table" and json.encode(value) or value end

---@param value any
---@return number? number also where it was saved as text
function cells.number(value) return (type(value) == "number" or type(value) == "string") and tonumber(value) or nil end

return cells
