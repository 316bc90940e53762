-- The capabilities as cuda_occupancy.h wants them, from the specs' own copy of their limits.
local h = require "support.helpers"

-- It is built only where there is a toolkit.
local header = package.searchpath("header", package.cpath) and require "header"

local reference = { header = header, all = h.data "capabilities.csv", known = {} }
for _, row in ipairs(reference.all) do
  row.major, row.minor, row.sm_count = tonumber(row.cc:match "^%d+"), tonumber(row.cc:match "%d+$"), 10
  reference.all[row.cc] = row
  -- It would take 10.7 for 10.0, whose limits differ.
  reference.known[#reference.known + 1] = row.cc ~= "10.7" and header and header.blocks(row, { block = 32 }) and row or nil
end

function reference.only_if_built(it, pending) return h.only_if(header, "needs cuda_occupancy.h", it, pending) end

return reference
