-- A benchmark's cases: its variants, each with the launches to try, and their rows.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local space = require "occlua.plan.space"

local cases = {}

local DEFAULT_BLOCK = 256

---One benchmark on one GPU.
---@class occlua.Bench
---@field about occlua.Benchmark
---@field plan occlua.Plan
---@field gpu occlua.Gpu
---@field given occlua.BenchOptions
---@field block integer[]? those that the user gave
---@field grid integer[]?

---@param bench occlua.Bench
---@param lists occlua.Variants?
---@return occlua.Parameters[] variants whole but for their launch; what the user set replaces the lists
function cases.variants(bench, vectors)
  local over = {}
  for name, list in pairs(bench.plan.over) do
    over[name] = (bench.given.set or {})[name] or (vectors or {})[name] or { list[1] }
  end
  over.grid, over.block = { 1 }, { bench.about.blocks and bench.plan.over.block[1] or DEFAULT_BLOCK }
  local all, variants = space.new(over, bench.plan.where), {}
  for point in all:points() do
    variants[#variants + 1] = all:at(point)
  end
  return variants
end

---@param bench occlua.Bench
---@param variants occlua.Parameters[]
---@param blocks integer[]?
---@return occlua.Parameters[] each variant with each block that the plan allows it
function cases.with_blocks(bench, variants, blocks)
  local list = {}
  for _, variant in ipairs(variants) do
    for _, block in ipairs(blocks or { variant.block }) do
      local p = maps.merge(variant, { block = block })
      list[#list + 1] = (not bench.plan.where or bench.plan.where(p)) and p or nil
    end
  end
  return list
end

---Gives each configuration the grid that just fills the GPU, times `waves`.
---@param bench occlua.Bench
---@param list occlua.Parameters[]
---@param waves integer?
---@return occlua.Parameters[] list
---@return occlua.Table predicted
function cases.fill(bench, list, waves)
  local predicted = occ.tune(bench.plan, { configurations = list, dry = true, device = bench.gpu })
  for i, p in ipairs(list) do
    p.grid = math.max(1, predicted[i].blocks_per_sm or 1) * bench.gpu.sm_count * (waves or bench.about.waves or 1)
  end
  return list, predicted
end

local UNNAMED = lists.positions { "block", "grid", "together" }
local NAMED_IF_CHANGED = lists.positions { "op", "by", "dims", "access", "tile" }

---@param bench occlua.Bench
---@param p occlua.Parameters
---@return string variant the parameters that have a choice, and those that aren't as the plan has them
local function name_variant(bench, p)
  local words = {}
  for _, name in ipairs(maps.keys(p)) do
    local list = bench.plan.over[name]
    if not UNNAMED[name] and (p[name] ~= list[1] or #list > 1 and not NAMED_IF_CHANGED[name]) then
      local word = type(p[name]) == "string" and p[name] or ("%s=%s"):format(name, p[name])
      table.insert(words, name == "variant" and 1 or #words + 1, word)
    end
  end
  return #words > 0 and table.concat(words, " ") or "default"
end

---@param bench occlua.Bench
---@param list occlua.Parameters[]
---@param timed boolean
---@param plan occlua.Plan? in place of the benchmark's own
---@return table[] rows
function cases.run(bench, list, timed, plan)
  local rows = {}
  local tuned = occ.tune(
    plan or bench.plan,
    {
      configurations = list,
      time = timed,
      cutoff = false,
      finals = false,
      gpus = bench.gpu.index,
      progress = bench.given.progress,
    }
  )
  for i, row in ipairs(tuned) do
    local p = list[i]
    row.benchmark, row.variant, row.parameters = bench.about.name, name_variant(bench, p), p
    row.status = row.status == "ok" and "pass" or row.blocks_per_sm == 0 and "skipped" or "fail"
    if row.time_us then
      row.host_us = bench.about.on_host and bench.about.on_host(p) and row.finish_us or nil
      row.runs_per_s = 1e6 / (row.time_us + (row.host_us or 0))
    end
    rows[i] = row
  end
  return rows
end

return cases
