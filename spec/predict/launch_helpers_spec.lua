local h = require "support.helpers"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local reference = require "support.reference"
local header = reference.header

local with_header = reference.only_if_built(it, pending)

-- A random capability, and random resources that it can hold. Shifts make small sizes as likely as large ones.
local function draw_case()
  local row = reference.known[math.random(#reference.known)]
  local launch = {
    registers = math.random(0, row.max_registers_per_thread),
    static_smem = math.random(0, 49152) >> math.random(0, 16),
    dynamic_smem = math.random(0, row.max_smem_per_block_optin) >> math.random(0, 18),
    barriers = math.random(1, 4),
  }
  return row, launch
end

describe("the launch helpers", function()
  before_each(function() math.randomseed(7) end)

  with_header("pick the block that the header picks, also where shared memory grows with it", function()
    for case = 1, 1500 do
      local row, launch = draw_case()
      local per_thread = case % 2 * math.random(1, 300) -- 0 in every other case
      if case % 5 == 0 then
        launch.max_threads = math.random(1, 1024)
      end
      local settings = maps.merge(launch, { device = { base = row.cc, sm_count = row.sm_count } })
      if per_thread > 0 then
        settings.dynamic_smem = function(block) return block * per_thread end
      end
      local best = occ.best_block(settings)
      assert.same({ header.best_block(row, launch, per_thread) }, { best.block, best.min_grid })
    end
  end)

  it("list every block size that does as well", function()
    assert.same({ 64, 96, 128, 192, 256, 384, 512, 768 }, occ.best_block { device = "9.0", registers = 40 }.ties)
  end)

  with_header("give a budget that fits, where one more register or byte doesn't", function()
    local tried = 0
    for _ = 1, 2000 do
      local row, launch = draw_case()
      launch = { block = math.random(1, 512), static_smem = launch.static_smem }
      local blocks = math.random(1, 8)
      local ok, budget = pcall(occ.budget, maps.merge(launch, { device = row.cc, blocks_per_sm = blocks }))
      assert.equal(header.blocks(row, maps.merge(launch, { registers = 1 })) >= blocks, ok)
      if ok then
        tried = tried + 1
        assert(header.blocks(row, maps.merge(launch, budget)) >= blocks)
        assert(header.blocks(row, maps.merge(launch, { dynamic_smem = budget.dynamic_smem + 1 })) < blocks)
        assert(budget.registers == row.max_registers_per_thread
          or header.blocks(row, maps.merge(launch, { registers = budget.registers + 1 })) < blocks)
      end
    end
    assert.is_true(tried > 1000)
  end)

  with_header("give advice that the header confirms", function()
    local kinds = {}
    for _ = 1, 500 do
      local row, launch = draw_case()
      launch.block = 32 * math.random(1, 32)
      local before = header.blocks(row, launch)
      for _, piece in ipairs(occ.advise(maps.merge(launch, { device = row.cc }))) do
        local changed = maps.merge(launch, piece.change)
        local after = header.blocks(row, changed)
        assert.equal(after, piece.blocks_per_sm)
        if piece.kind == "free" then
          assert(after >= before)
        else
          assert(after * changed.block > before * launch.block)
        end
        kinds[piece.kind] = true
      end
    end
    assert.same({ free = true, gain = true, block = true }, kinds)
  end)

  it("cover a problem with no block to spare, within the device's limits", function()
    for case = 1, 200 do
      local size = { math.random(1, 5000), math.random(1, 70000), math.random(1, 300) }
      size = lists.first(size, math.random(2, 3))
      local settings = { size = size, device = "8.6", registers = math.random(16, 128) }
      if case % 4 == 0 then
        settings.block = { 8, 8 }
      end
      local launch = occ.configure(settings)
      for i, side in ipairs(size) do
        assert(launch.grid[i] * launch.block[i] >= side and (launch.grid[i] - 1) * launch.block[i] < side)
        assert(i == 1 or launch.grid[i] <= 65535)
      end
      assert(launch.block[1] * launch.block[2] * (launch.block[3] or 1) <= 1024 and (launch.block[3] or 1) <= 64)
    end
    assert.same({ grid = 4, block = 256, dynamic_smem = 0 }, occ.configure { size = 1000, block = 256, device = "8.6" })
    h.refuses("no launch covers", occ.configure, { size = { 8, 1 << 30 }, device = "8.6" })
  end)

  it("count positions from 0, with x fastest", function()
    local index = 0
    for z = 0, 1 do
      for y = 0, 2 do
        for x = 0, 3 do
          assert.equal(index, occ.index({ x, y, z }, { 4, 3, 2 }))
          assert.same({ x, y, z }, occ.position(index, { 4, 3, 2 }))
          index = index + 1
        end
      end
    end
    h.refuses("outside", occ.index, { 4, 0 }, { 4, 3 })
    h.refuses("from 0 to 11", occ.position, 12, { 4, 3 })
  end)
end)
