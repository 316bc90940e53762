-- NumPy's .npy files.
local problem = require "occlua.base.problem"

local npy = {}

local MAGIC = "\x93NUMPY"

---@param bytes string
---@return boolean
function npy.is_npy(bytes) return bytes:sub(1, #MAGIC) == MAGIC end

---@param path string for messages
---@param bytes string
---@param kind occlua.Type what it has to hold
---@return string elements in C's order
function npy.elements(path, bytes, kind)
  local ok, header, start = pcall(string.unpack, bytes:byte(7) == 1 and "<s2" or "<s4", bytes, 9)
  local order, letter, size = (ok and header or ""):match "'descr': *'([<>|=])(%a)(%d+)'"
  local shape = order and header:match "'shape': *(%b())"
  if not shape then
    problem.raise("%s: not a .npy array of numbers", path)
  end
  local count, long_sides = 1.0, 0
  for side in shape:gmatch "%d+" do
    count, long_sides = count * tonumber(side), long_sides + (tonumber(side) > 1 and 1 or 0)
  end
  local held = (letter == "b" and "u" or letter) .. 8 * tonumber(size)
  -- NumPy has no bf16; it is saved as two raw bytes or as their integer.
  if held ~= kind.name and not (kind.name == "bf16" and (held == "V16" or held == "u16")) then
    problem.raise("%s holds %s, not %s", path, held, kind.name)
  elseif order == ">" and kind.size > 1 then
    problem.raise("%s is big-endian; save it with astype('<%s%s')", path, letter, size)
  elseif long_sides > 1 and header:find "'fortran_order': *True" then
    problem.raise("%s is in Fortran order; save numpy.ascontiguousarray of it", path)
  elseif #bytes - start + 1 ~= count * kind.size then
    problem.raise(
      "%s: its shape %s needs %.0f bytes, but it has %d",
      path,
      shape,
      count * kind.size,
      #bytes - start + 1
    )
  end
  return bytes:sub(start)
end

return npy
