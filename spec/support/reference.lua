-- The capabilities as cuda_occupancy.h wants them, from the specs' own copy of their limits.
local h = require "support.helpers"
local header = require "header"

local reference = { all = h.data "capabilities.csv", known = {} }
for _, row in ipairs(reference.all) do
  row.major, row.minor, row.sm_count = tonumber(row.cc:match "^%d+"), tonumber(row.cc:match "%d+$"), 10
  reference.all[row.cc] = row
  -- It would take 10.7 for 10.0, whose limits differ.
  reference.known[#reference.known + 1] = row.cc ~= "10.7" and header.blocks(row, { block = 32 }) and row or nil
end

return reference
