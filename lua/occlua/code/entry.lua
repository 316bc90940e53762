-- Reads and rewrites the directives of a kernel in PTX that limit its registers, and that say where they spill.
local text = require "occlua.base.text"

local entry = {}

local LIMITS = { "%.maxnreg%s+%d+", "%.maxntid[%s%d,]*%d", "%.minnctapersm%s+%d+", "%.maxnctapersm%s+%d+" }

---@param ptx string
---@param symbol string
---@return integer? first where its directives begin, after its parameters
---@return integer? last where they end, before its body
local function directives_of(ptx, symbol)
  local pattern = "%.entry%s+" .. text.as_pattern(symbol) .. "%s*%b()()[^{;]*()[{;]"
  for first, after in ptx:gmatch(pattern) do
    if ptx:sub(after, after) == "{" then -- and no mere declaration
      return first --[[@as integer]], after - 1
    end
  end
  return nil
end

---@param ptx string
---@param symbol string
---@return boolean
function entry.is_in(ptx, symbol) return directives_of(ptx, symbol) ~= nil end

---@param ptx string
---@param symbol string
---@return boolean whether the kernel has a __maxnreg__
function entry.has_cap(ptx, symbol)
  local first, last = directives_of(ptx, symbol)
  return first ~= nil and ptx:sub(first, last):find "%.maxnreg" ~= nil
end

---@class occlua.EntryLimits
---@field max_registers integer?
---@field min_blocks integer?
---@field max_threads integer the first of the launch bounds that go with `min_blocks`

---The PTX that __maxnreg__ or __launch_bounds__ would give in place of the kernel's own limits.
---@param ptx string that has the kernel
---@param symbol string
---@param limits occlua.EntryLimits with neither, it stays as it is
---@return string
function entry.with_limits(ptx, symbol, limits)
  local first, last = directives_of(ptx, symbol)
  if not first or not (limits.max_registers or limits.min_blocks) then
    return ptx
  end
  local directives = ptx:sub(first, last) .. "\n"
  for _, pattern in ipairs(LIMITS) do
    directives = directives:gsub(pattern, "")
  end
  if limits.max_registers then
    directives = directives .. (".maxnreg %d\n"):format(limits.max_registers)
  end
  if limits.min_blocks and not directives:find "%.reqntid" then -- that bounds the threads already
    directives = directives .. (".maxntid %d, 1, 1\n"):format(limits.max_threads)
  end
  if limits.min_blocks then
    directives = directives .. (".minnctapersm %d\n"):format(limits.min_blocks)
  end
  return ptx:sub(1, first - 1) .. directives .. ptx:sub(last + 1)
end

---@param ptx string
---@param symbol string
---@return string ptx in which that kernel spills to shared memory first
function entry.with_smem_spills(ptx, symbol)
  local _, last = directives_of(ptx, symbol)
  if not last then
    return ptx
  end
  local brace = last + 1
  return ptx:sub(1, brace) .. ' .pragma "enable_smem_spilling";' .. ptx:sub(brace + 1)
end

---@param ptx string
---@return string? arch that it was written for
function entry.target(ptx) return ptx:match "%.target%s+(sm_%d+%l?)" end

return entry
