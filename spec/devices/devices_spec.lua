local groups = require "occlua.gpu.groups"
local h = require "support.helpers"
local lists = require "occlua.base.lists"
local occ = require "occlua"

-- What a device has for a column of capabilities.csv.
local function cell_of(device, column)
  if column == "carveouts_kib" then
    return table.concat(lists.map(device.carveouts, function(size) return size // 1024 end), " ")
  elseif column == "max_grid_x" then
    return device.max_grid[1]
  end
  return device[column]
end

-- What an H100's runtime said of clusters, once for each size of cluster and number of blocks.
local function cluster_answers()
  local answers, is_seen = {}, {}
  for _, row in ipairs(h.data "h100-residency.csv") do
    if row.cluster > 1 and row.launch == "ok" then
      local blocks = math.min(8, row.runtime_blocks_per_sm)
      local key = row.cluster .. " " .. blocks
      if not is_seen[key] then
        is_seen[key] = true
        table.insert(answers, { cluster = row.cluster, blocks = blocks, active = row.runtime_active_clusters })
      end
    end
  end
  return answers
end

describe("devices", function()
  it("have the limits of every capability", function()
    local rows = h.data "capabilities.csv"
    assert.equal(#rows, #occ.devices "capability")
    for _, row in ipairs(rows) do
      local device = occ.device(row.cc)
      for key, value in pairs(row) do
        assert.equal(tostring(value), tostring(cell_of(device, key)), key)
      end
    end
  end)

  it("know every product by each of its names", function()
    for _, row in ipairs(h.data "gpus.csv") do
      for name in (row.name .. "|" .. (row.aliases or "")):gmatch "[^|]+" do
        local device = occ.device(name)
        assert.same({ row.name, row.cc, row.sm_count }, { device.name, device.cc, device.sm_count })
      end
    end
  end)

  it("are found as people spell them", function()
    for _, name in ipairs { "NVIDIA GeForce RTX 4090", "rtx4090", " RTX-4090 ", "geforce rtx 4090" } do
      assert.equal(128, occ.device(name).sm_count)
    end
    for _, name in ipairs { "8.6", 8.6, "sm_86", "compute_86", "8,6" } do
      assert.equal("8.6", occ.device(name).cc)
    end
    assert.same({ "9.0", "sm_90a", "10.0" }, { occ.device(9).cc, occ.device "sm_90a".arch, occ.device "sm_100".cc })
  end)

  it("match whole names, and suggest near ones", function()
    local ok, laptop = pcall(occ.device, "NVIDIA GeForce RTX 4090 Laptop GPU")
    assert.is_true(not ok or laptop.sm_count ~= 128)
    h.refuses("RTX 4090", occ.device, "rtx 4091")
    h.refuses("did you mean '8.6'", occ.device, "86")
    h.refuses("known compute capabilities", occ.device, "8.5")
  end)

  it("are taken from a GPU, which is known by its metatable's name", function()
    local h100 = occ.device "h100"
    assert.equal(h100, occ.device(setmetatable({ device = h100 }, { __name = "GPU" })))
    h.refuses("unknown key 'device'", occ.device, { device = h100 })
  end)

  it("can't be changed in place", function()
    h.refuses("read-only", function() occ.device "8.6".sm_count = 1 end)
  end)

  it("carry dependent fields along with a change, up or down", function()
    local fat = occ.define { name = "fat-hopper", base = "h100", registers_per_sm = 131072, smem_per_sm = "512K", sm_count = 144 }
    assert.same({ 131072, 523264, "sm_90" }, { fat.max_registers_per_block, fat.max_smem_per_block_optin, fat.arch })
    assert.is_nil(fat.sm_groups)
    assert.equal(1, occ.occupancy { device = "Fat Hopper", block = 1024, registers = 128, dynamic_smem = "400K" }.blocks_per_sm)
    local thin = occ.define { name = "thin", base = "9.0", smem_per_sm = "32K", max_threads_per_sm = 512 }
    assert.same({ 31744, 512, 32768 }, { thin.max_smem_per_block, thin.max_threads_per_block, thin.carveouts[#thin.carveouts] })
  end)

  it("may be invented whole, with another warp size", function()
    occ.define { name = "wide", warp_size = 64, max_threads_per_sm = 2560, max_blocks_per_sm = 40, max_threads_per_block = 1024,
      registers_per_sm = 65536, max_registers_per_thread = 256, register_unit = 256, sub_partitions = 4, smem_per_sm = 65536,
      max_smem_per_block = 65536, smem_unit = 512 }
    -- A warp takes 48 * 64 registers, so each of the 4 files holds 5, and a block has 2.
    assert.equal(10, occ.occupancy { device = "wide", block = 128, registers = 45 }.blocks_per_sm)
    h.refuses("warp_size is required", occ.define, { name = "x" })
  end)

  it("take a GPU that is newer than the table from its own properties, with a warning", function()
    local out, err = h.output [[occlua -e 'local d = require("occlua.devices.live").device {
      name = "Next", major = 14, minor = 0, sm_count = 300, warp_size = 32, max_threads_per_sm = 4096, max_blocks_per_sm = 48,
      max_threads_per_block = 1024, registers_per_sm = 131072, max_registers_per_block = 65536, smem_per_sm = 409600,
      max_smem_per_block = 49152, max_smem_per_block_optin = 408576, reserved_smem_per_block = 1024, max_block_x = 1024,
      max_block_y = 1024, max_block_z = 64, max_grid_x = 2147483647, max_grid_y = 65535, max_grid_z = 65535,
      memory_bytes = 1 << 38, l2_bytes = 1 << 28, memory_clock_khz = 0, memory_bus_bits = 0 }
      print(d.arch, require("occlua").occupancy { device = d, block = 256, registers = 32 }.blocks_per_sm)']]
    assert.equal("sm_140\t16\n", out)
    h.has(err, "warning: Next has compute capability 14.0")
  end)

  it("get their groups of SMs back from the runtime's answers about clusters", function()
    local answers = cluster_answers()
    local device = { base = "9.0", sm_groups = groups.solve(answers, 132) }
    assert.equal(132, occ.device(device).sm_count)
    for _, answer in ipairs(answers) do
      local smem = occ.budget { device = "9.0", block = 32, blocks_per_sm = answer.blocks }.dynamic_smem
      assert.equal(answer.active, occ.occupancy { device = device, block = 32, dynamic_smem = smem, cluster = answer.cluster }.active_clusters)
    end
    assert.is_nil(groups.solve({ { cluster = 2, blocks = 1, active = 67 } }, 132))
  end)
end)
