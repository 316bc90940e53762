-- Works out a card's groups of SMs from the runtime's answers about clusters.
local lists = require "occlua.base.lists"
local modules = require "occlua.gpu.modules"

local groups = {}

local LARGEST_GROUP, MOST_BLOCKS = 48, 8

-- The driver compiles this, so no toolkit is needed.
local EMPTY_KERNEL = { image = ".version 7.8\n.target sm_90\n.address_size 64\n.entry nothing() { ret; }\n" }

---@class occlua.ClusterAnswer
---@field cluster integer
---@field blocks integer per SM
---@field active integer clusters

---@param answers occlua.ClusterAnswer[]
---@param size integer of a group to take out
---@return occlua.ClusterAnswer[]? rest nil if the answers have no room for such a group
local function without(answers, size)
  local rest = {}
  for i, answer in ipairs(answers) do
    local active = answer.active - (size >= answer.cluster and size * answer.blocks // answer.cluster or 0)
    if active < 0 then
      return nil
    end
    rest[i] = { cluster = answer.cluster, blocks = answer.blocks, active = active }
  end
  return rest
end

---The groups that give exactly these answers, by the rule in docs/model.md.
---@param answers occlua.ClusterAnswer[]
---@param sms integer
---@param largest integer?
---@return integer[]? sizes largest first
function groups.solve(answers, sms, largest)
  local needed = 1 -- a cluster size that is still unexplained needs a group at least as large
  for _, answer in ipairs(answers) do
    if answer.active * answer.cluster > sms * answer.blocks then
      return nil
    end
    needed = math.max(needed, answer.active > 0 and answer.cluster or 1)
  end
  if sms == 0 then
    return {}
  end
  for size = math.min(sms, largest or LARGEST_GROUP), needed, -1 do
    local rest = without(answers, size)
    local sizes = rest and groups.solve(rest, sms - size, size)
    if sizes then
      return lists.concat({ size }, sizes)
    end
  end
end

---@param gpu { index: integer, device: occlua.Device }
---@return integer[]? sizes nil without clusters, or where the rule doesn't hold
function groups.find(gpu)
  local device, answers = gpu.device, {}
  if device.max_cluster_size == 1 then
    return nil
  end
  local module = modules.load(gpu --[[@as occlua.Gpu]], EMPTY_KERNEL)
  for blocks = 1, MOST_BLOCKS do
    local smem =
      require("occlua.predict.occupancy").budget { device = device, block = 32, blocks_per_sm = blocks }.dynamic_smem
    for cluster = 2, 16 do -- the runtime may refuse sizes above 8
      local probe = module:launch("nothing", { block = 32, cluster = cluster, dynamic_smem = smem }, {})
      local answer = probe and probe:ask()
      if answer and answer.blocks_per_sm == blocks and (answer.active_clusters > 0 or cluster <= 8) then
        answers[#answers + 1] = { cluster = cluster, blocks = blocks, active = answer.active_clusters }
      end
    end
  end
  return #answers > 0 and groups.solve(answers, device.sm_count) or nil
end

return groups
