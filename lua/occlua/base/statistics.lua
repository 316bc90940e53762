-- Robust summaries of timed samples.
local statistics = {}

---@param sorted number[]
---@param share number
---@return number
local function quantile(sorted, share)
  local place = 1 + share * (#sorted - 1)
  local below = math.floor(place)
  return sorted[below] + (place - below) * ((sorted[below + 1] or sorted[below]) - sorted[below])
end

---@param samples number[] at least one
---@param first integer?
---@param last integer?
---@return { median: number, least: number, spread: number, error: number } summary `spread` is the interquartile
--- range and `error` the median's standard error, both as shares of the median
function statistics.summarize(samples, first, last)
  local sorted = table.move(samples, first or 1, last or #samples, 1, {})
  table.sort(sorted)
  local median = quantile(sorted, 0.5)
  local spread = median > 0 and (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / median or 0.0
  -- For normal noise the range is 1.349 deviations, and the median's error 1.253 of the mean's.
  return { median = median, least = sorted[1], spread = spread, error = 1.253 * spread / 1.349 / math.sqrt(#sorted) }
end

---@param samples number[] in the order that they were taken
---@param share number
---@return boolean whether the median is known within that share, and isn't drifting
function statistics.is_steady(samples, share)
  local whole, half = statistics.summarize(samples), #samples // 2
  local drift = statistics.summarize(samples, 1, half).median - statistics.summarize(samples, half + 1).median
  return whole.error <= share and math.abs(drift) <= 3 * share * whole.median
end

return statistics
