-- Why a sweep's winner wins, in one line. Only the time was measured, so it names what differs between the rows, and
-- calls that the likely reason.
local columns = require "occlua.results.columns"
local text = require "occlua.base.text"

local reason = {}

---@param best table
---@param written table
---@return integer bytes by which it spills more; 0 where that isn't known
local function spill_gain(best, written)
  if best.spill_stores and written.spill_stores then
    return columns.all_spills(best) - columns.all_spills(written)
  end
  return 0
end

---@param best table
---@param written table
---@return string[] phrases
local function advantages(best, written)
  local phrases, more_spills = {}, spill_gain(best, written)
  if best.occupancy > written.occupancy then
    table.insert(phrases, ("an SM holds %.3g times as many warps"):format(best.occupancy / written.occupancy))
  end
  if best.static_smem > written.static_smem then -- only smem_spills does that
    local bytes = text.grouped(best.static_smem - written.static_smem)
    table.insert(phrases, ("spills go to %s bytes of a block's shared memory"):format(bytes))
  end
  if more_spills < 0 then
    table.insert(phrases, ("%d bytes fewer spill to local memory"):format(-more_spills))
  elseif best.registers > written.registers then
    table.insert(phrases, ("ptxas has %d more registers to work with"):format(best.registers - written.registers))
  end
  return phrases
end

---@param best table
---@param written table
---@return string[] phrases
local function costs(best, written)
  local phrases = {}
  if best.occupancy < written.occupancy then
    table.insert(phrases, "lower occupancy")
  end
  if spill_gain(best, written) > 0 then
    table.insert(phrases, ("%d more bytes of spills"):format(spill_gain(best, written)))
  end
  return phrases
end

---@param row table
---@return boolean
local function has_facts(row) return row.time_us and row.registers and row.static_smem and row.occupancy end

---@param best table
---@param written table
---@return string? line nil unless both rows ran
function reason.of_win(best, written)
  if not has_facts(best) or not has_facts(written) then
    return nil
  end
  local phrases = advantages(best, written)
  if #phrases == 0 then
    return "Its occupancy, spills and registers show no reason; ptxas chose other instructions, or another order."
  elseif best.register_usage ~= written.register_usage or best.ptxas_level ~= written.ptxas_level then
    table.insert(phrases, "the flag changes how ptxas optimizes")
  end
  local line, outweighed = "The likely reason: " .. text.series(phrases), costs(best, written)
  if #outweighed > 0 then
    line = ("%s, which outweighs %s"):format(line, text.series(outweighed))
  end
  return line .. "."
end

return reason
