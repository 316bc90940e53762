-- The mode `test`: checks each variant on a small problem with many launches, and then at full size. Nothing is timed.
local cases = require "occlua.bench.cases"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local rows = require "occlua.bench.rows"

local test = {}

local BLOCKS = { 2, 3, 4, 8, 16, 32, 33, 64, 100, 128, 256, 512, 1000, 1024 }

---@param context occlua.BenchContext
---@param variants occlua.Parameters[]
---@return occlua.Parameters[] cases with each block: a grid that fills the GPU, and a grid of 1
local function with_each_block(context, variants)
  local tests_one_block = context.entry.tests_one_block
  local sized = cases.with_blocks(context, variants, context.blocks or context.entry.blocks or BLOCKS)
  local filled = cases.with_full_grid(context, sized, 1)
  local all = {}
  for _, p in ipairs(filled) do
    table.insert(all, p)
    if not tests_one_block or tests_one_block(p) then
      table.insert(all, maps.merge(p, { grid = 1 }))
    end
  end
  return all
end

---@param context occlua.BenchContext
---@return occlua.BenchRow[]
function test.run(context)
  local small = cases.variants(context, context.entry.test)
  if context.grids then
    return rows.check(context, cases.with_launches(context, small))
  end

  local all = with_each_block(context, small)
  if not context.blocks and not context.entry.blocks then
    lists.append(all, cases.with_blocks(context, small, { 1 })) -- a single thread, as a variant's grid is 1
  end
  lists.append(all, cases.with_launches(context, cases.full_size(context)))
  return rows.check(context, all)
end

return test
