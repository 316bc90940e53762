-- Works out a card's groups of SMs from the runtime's answers about clusters. A cluster lies within one group.
local launch = require "occlua.gpu.launch"
local lists = require "occlua.base.lists"
local modules = require "occlua.gpu.modules"
local occupancy = require "occlua.predict.occupancy"
local problem = require "occlua.base.problem"

local groups = {}

local LARGEST_GROUP, MOST_BLOCKS = 48, 8
local PORTABLE_CLUSTER, LARGEST_CLUSTER = 8, 16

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
    local active = answer.active
    if size >= answer.cluster then
      active = active - size * answer.blocks // answer.cluster
    end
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
    elseif answer.active > 0 then
      needed = math.max(needed, answer.cluster)
    end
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

---@param gpu occlua.Gpu
---@param blocks integer per SM
---@param cluster integer
---@return occlua.ClusterAnswer? answer nil where the runtime refuses, as it may for clusters above 8
local function ask_runtime(gpu, blocks, cluster)
  local smem = occupancy.budget { device = gpu.device, block = 32, blocks_per_sm = blocks }.dynamic_smem
  local step = { symbol = "nothing", shape = { block = 32, cluster = cluster, dynamic_smem = smem }, args = {} }
  local workload = problem.try(launch.prepare_step, gpu, EMPTY_KERNEL, step)
  local answer = workload and launch.ask(workload)
  if answer and answer.blocks_per_sm == blocks and (answer.active_clusters > 0 or cluster <= PORTABLE_CLUSTER) then
    return { cluster = cluster, blocks = blocks, active = answer.active_clusters }
  end
end

---@param gpu occlua.Gpu
---@return integer[]? sizes nil without clusters, or where the rule doesn't hold
function groups.find(gpu)
  if gpu.device.max_cluster_size == 1 then
    return nil
  end
  modules.load(gpu, EMPTY_KERNEL) -- a GPU that can't load it is an error, and no refusal
  local answers = {}
  for blocks = 1, MOST_BLOCKS do
    for cluster = 2, LARGEST_CLUSTER do
      local answer = ask_runtime(gpu, blocks, cluster)
      if answer then
        table.insert(answers, answer)
      end
    end
  end
  if #answers > 0 then
    return groups.solve(answers, gpu.device.sm_count)
  end
end

return groups
