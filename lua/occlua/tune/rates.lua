-- The columns that follow from a time and the plan's amounts of work: gflops, gbps and share_of_peak.
local lists = require "occlua.base.lists"
local options = require "occlua.base.options"
local parameters = require "occlua.plan.parameters"
local peaks = require "occlua.gpu.peaks"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local rates = {}

---The column that each of a plan's amounts of work gives.
local COLUMN_OF = { flops = "gflops", bytes = "gbps" }

---@class occlua.Share
---@field share number
---@field peak occlua.Peak

---@param gpu occlua.Gpu
---@param cells occlua.Cells
---@param arithmetic occlua.Arithmetic? f32 where the code doesn't say
---@return occlua.Share? share of the peak that it comes nearest to
function rates.share(gpu, cells, arithmetic)
  local shares = {}
  local peak_of = { gbps = peaks.of_memory(gpu), gflops = peaks.of_arithmetic(gpu, arithmetic or "f32") }
  for column, peak in pairs(peak_of) do
    if cells[column] then
      table.insert(shares, { share = cells[column] / peak.rate, peak = peak })
    end
  end
  return lists.least(shares, 1, function(each) return -each.share, each.peak.unit end)[1]
end

---A dry run has no time, but the plan's amounts are still checked. A replayed row keeps the rates that it came with.
---@param cells occlua.Cells
---@param outcome occlua.Outcome whose cells they are, or whose final's
---@param plan occlua.Plan
---@param gpu occlua.Gpu? on which it was timed
function rates.add(cells, outcome, plan, gpu)
  if not cells.time_us and cells.status ~= "compiled" then
    return
  end
  for key, column in pairs(COLUMN_OF) do
    local amount = parameters.evaluate(plan[key], outcome.parameters)
    if amount then
      options.value(key, values.amount, amount)
    end
    if amount and cells.time_us then
      cells[column] = amount / cells.time_us / 1e3
    elseif gpu then
      cells[column] = nil
    end
  end
  if gpu then
    local nearest = rates.share(gpu, cells, outcome.arithmetic)
    cells.share_of_peak = nearest and nearest.share
  end
end

---@param peak occlua.Peak
---@return string as "3,352 GB/s for its memory"
function rates.describe_peak(peak)
  return ("%s %s for %s"):format(text.grouped(math.floor(peak.rate + 0.5)), peak.unit, peak.of)
end

return rates
