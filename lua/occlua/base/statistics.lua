-- Summaries of timed samples that a few outliers don't move. No function changes the list that it is passed.
local statistics = {}

-- For normal noise: the interquartile range in standard deviations, and the median's error over the mean's.
local DEVIATIONS_IN_RANGE, MEDIAN_PENALTY = 1.349, 1.253

---@class occlua.SampleSummary
---@field median number
---@field least number
---@field spread number the interquartile range, as a share of the median
---@field error number the median's standard error, as a share of the median

---@param sorted number[]
---@param share number
---@return number value interpolated between the two nearest samples
local function quantile(sorted, share)
  local place = 1 + share * (#sorted - 1)
  local index = math.floor(place)
  local below = sorted[index]
  local above = sorted[index + 1] or below
  return below + (place - index) * (above - below)
end

---@param spread number of some samples
---@param count integer of them
---@return number error the standard error of their median, as a share of it
function statistics.error_of_median(spread, count)
  return MEDIAN_PENALTY * spread / DEVIATIONS_IN_RANGE / math.sqrt(count)
end

---@param samples number[] at least one
---@param first integer? of those that count
---@param last integer?
---@return occlua.SampleSummary
function statistics.summarize(samples, first, last)
  local sorted = table.move(samples, first or 1, last or #samples, 1, {})
  table.sort(sorted)
  local median = quantile(sorted, 0.5)
  local spread = 0.0
  if median > 0 then
    spread = (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / median
  end
  return {
    median = median,
    least = sorted[1],
    spread = spread,
    error = statistics.error_of_median(spread, #sorted),
  }
end

---@param samples number[] in the order that they were taken
---@param share number
---@return boolean whether the median is known within that share, and isn't drifting
function statistics.is_steady(samples, share)
  local half = #samples // 2
  local whole = statistics.summarize(samples)
  local earlier = statistics.summarize(samples, 1, half)
  local later = statistics.summarize(samples, half + 1)
  local drift = math.abs(earlier.median - later.median)
  return whole.error <= share and drift <= 3 * share * whole.median
end

return statistics
