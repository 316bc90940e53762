-- The mode `bruteforce`: times one variant with each grid and block, and names the best beside the choice by occupancy.
local cases = require "occlua.bench.cases"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local problem = require "occlua.base.problem"
local rows = require "occlua.bench.rows"
local text = require "occlua.base.text"

local bruteforce = {}

local BLOCKS = { 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024 }
local MOST_BLOCKS_PER_SM = 10 -- in the default grids

---@param context occlua.BenchContext
---@param sized occlua.Parameters[] the variant with each block
---@return occlua.Parameters[] cases with each grid, the blocks varying fastest
local function with_each_grid(context, sized)
  local sms = context.gpu.sm_count
  local grids = context.grids or occ.range(sms, MOST_BLOCKS_PER_SM * sms, sms)
  local all = {}
  for _, grid in ipairs(grids) do
    lists.append(all, cases.with_grids(sized, { grid }))
  end
  return all
end

---The largest block among those that hold the most warps, and a grid that just fills the GPU.
---@param context occlua.BenchContext
---@param variant occlua.Parameters
---@return occlua.Parameters
local function choose_by_occupancy(context, variant)
  local blocks = context.entry.blocks or occ.range(32, context.gpu.max_threads_per_block, 32)
  local filled, predicted = cases.with_full_grid(context, cases.with_blocks(context, { variant }, blocks), 1)
  local function rank(index) return -(predicted[index].occupancy or 0), -filled[index].block end
  local best_index = lists.least(maps.keys(filled), 1, rank)[1]
  return filled[best_index]
end

---@param timed occlua.BenchRow[]
---@return occlua.BenchRow? fastest with the smallest grid among equals; nil if none has a time
local function fastest_of(timed)
  local with_times = lists.filter(timed, function(row) return row.time_us end)
  return lists.least(with_times, 1, function(row) return -row.runs_per_s, row.grid end)[1]
end

---@param row occlua.BenchRow
---@return string
local function describe(row)
  local result = row.message
  if row.time_us then
    result = text.duration(1e6 / row.runs_per_s)
  end
  return ("a grid of %d and a block of %d, %s"):format(row.grid, row.block, result)
end

---@param best occlua.BenchRow
---@param by_occupancy occlua.BenchRow
---@return string note
local function compare(best, by_occupancy)
  local other = describe(by_occupancy)
  if by_occupancy.time_us then
    other = other .. (" (%.2f times that)"):format(best.runs_per_s / by_occupancy.runs_per_s)
  end
  return ("Best: %s. Occupancy alone would pick %s."):format(describe(best), other)
end

---@param timed occlua.BenchRow[] with the blocks varying fastest
---@param width integer the number of blocks
---@param column string
---@return string csv with no header, a line for each grid, and 0 for an empty cell
local function matrix(timed, width, column)
  local pieces = {}
  for i, row in ipairs(timed) do
    local separator = i % width == 0 and "\n" or ","
    pieces[i] = ("%.0f"):format(row[column] or 0) .. separator
  end
  return table.concat(pieces)
end

---@param context occlua.BenchContext
---@param outcome occlua.BenchOutcome
---@return occlua.BenchRow[]
function bruteforce.run(context, outcome)
  local variants = cases.variants(context)
  if #variants == 0 then
    return {}
  elseif #variants > 1 then
    problem.raise "bruteforce takes one variant at a time; set one value for each parameter"
  end
  local sized = cases.with_blocks(context, variants, context.blocks or context.entry.blocks or BLOCKS)
  local all = with_each_grid(context, sized)

  -- The choice by occupancy is timed in the same run, but is no cell of the matrices.
  local timed = rows.time(context, lists.concat(all, { choose_by_occupancy(context, variants[1]) }))
  local by_occupancy = table.remove(timed)

  outcome.best = fastest_of(timed)
  if outcome.best then
    table.insert(outcome.notes, compare(outcome.best, by_occupancy))
  end
  lists.append(outcome.notes, rows.notes_on_peaks(timed))

  local name = context.entry.name
  outcome.files[name .. "_dg.csv"] = matrix(timed, #sized, "grid")
  outcome.files[name .. "_db.csv"] = matrix(timed, #sized, "block")
  outcome.files[name .. "_fps.csv"] = matrix(timed, #sized, "runs_per_s")
  outcome.files[name .. ".csv"] = rows.table(timed):format "csv"
  return timed
end

return bruteforce
