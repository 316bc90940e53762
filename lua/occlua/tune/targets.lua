-- What a tuning run is for: the local cards that its options choose, or a device to predict for.
local devices = require "occlua.devices"
local gpus = require "occlua.gpu"
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local tables = require "occlua.base.tables"

local targets = {}

---One model of card, or a device that is only predicted for.
---@class occlua.Target
---@field device occlua.Device
---@field arch string
---@field gpus occlua.Gpu[] none in a dry run

---@param plan occlua.Plan
---@param given occlua.TuneOptions
---@param device occlua.Device
---@return string arch sm_90a, where that is asked for
local function arch_for(plan, given, device)
  local arch = requests.arch_of(device)
  for _, reference in pairs { plan.device, given.device } do
    local asked = devices.resolve(reference)
    arch = asked.cc == device.cc and #(asked.arch or "") > #arch and asked.arch or arch
  end
  return arch
end

---@param plan occlua.Plan
---@param given occlua.TuneOptions
---@return occlua.Target[] targets one for each model of card
function targets.choose(plan, given)
  if given.dry then
    local device = devices.resolve(given.device or plan.device)
    return { { device = device, arch = arch_for(plan, given, device), gpus = {} } }
  elseif gpus.count() == 0 then
    problem.fail(
      "there is no GPU: %s; dry = true (--dry) with a device compiles and predicts without one",
      select(2, gpus.count())
    )
  end
  local chosen = given.gpus == "all" and gpus.list()
    or given.gpus and tables.map(given.gpus --[[@as table]], gpus.open)
    or {
      gpus.like(given.device) or problem.fail(
        "%s isn't a GPU of this machine; dry = true (--dry) compiles and predicts for it",
        devices.resolve(given.device).name
      ),
    }
  local models = {}
  for _, gpu in ipairs(chosen) do
    if not models[gpu.name] then
      models[gpu.name] = { device = gpu.device, arch = arch_for(plan, given, gpu.device), gpus = {} }
      models[#models + 1] = models[gpu.name]
    end
    table.insert(models[gpu.name].gpus, gpu)
  end
  return lists.concat(models)
end

return targets
