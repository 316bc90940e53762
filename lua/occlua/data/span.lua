-- The part of a buffer that x:read and x:bytes are asked for.
local options = require "occlua.base.options"
local values = require "occlua.base.values"

---@param size integer the buffer's elements
---@param first any counted from 1
---@param count any all the rest by default
---@return integer first
---@return integer count
return function(size, first, count)
  first = options.value("x:read: first", values.integer(1, math.max(size, 1)), first or 1)
  local rest = size - first + 1
  return first, options.value("x:read: count", values.integer(0, rest), count or rest)
end
