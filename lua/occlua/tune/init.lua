-- occ.run and occ.tune.
local Table = require "occlua.table"
local devices = require "occlua.devices"
local evaluators = require "occlua.tune.evaluator"
local gpus = require "occlua.gpu"
local loop = require "occlua.worker.loop"
local options = require "occlua.options"
local plans = require "occlua.plan"
local problem = require "occlua.problem"
local requests = require "occlua.compile.request"
local space = require "occlua.plan.space"
local system = require "occlua.native.system"
local tables = require "occlua.tables"
local values = require "occlua.values"

local tune = {}

local COLUMNS = {
  "status", "time_us", "spread", "samples", "gflops", "gbps", "result", "finish_us", "registers", "spill_stores",
  "spill_loads", "stack", "static_smem", "max_threads", "blocks_per_sm", "occupancy", "limited_by", "reused", "message",
}

local OPTIONS = {
  device = values.any,
  dry = values.boolean,
  jobs = values.integer(1, 4096),
  timeout = values.amount,
  cutoff = function(value)
    if value == false then
      return false
    end
    return values.amount(value)
  end,
}

---@param plan occlua.Plan
---@param given table
---@return occlua.Setting
local function setting_for(plan, given)
  local reference = given.device or plan.device
  local gpu = not given.dry and (gpus.like(given.device) or given.device == nil and gpus.open()
    or problem.fail("%s isn't a GPU of this machine; dry = true compiles and predicts for it", devices.resolve(reference).name))
  local device = devices.resolve(gpu or reference)
  local arch = requests.arch_of(device)
  for _, asked in ipairs(tables.map({ plan.device or false, given.device or false }, function(each) return each and devices.resolve(each) end)) do
    arch = asked.cc == device.cc and #asked.arch > #arch and asked.arch or arch -- sm_90a, where that is asked for
  end
  return {
    plan = plan, device = device, arch = arch, gpus = { gpu or nil }, jobs = given.jobs or system.cores(),
    timeout = given.timeout or 30, cutoff = given.cutoff == nil and 1.25 or given.cutoff,
  }
end

---@param setting occlua.Setting
---@param configurations fun(): occlua.Parameters?
---@return table[] rows
local function evaluate_all(setting, configurations)
  local evaluator <close> = evaluators.new(setting)
  local rows, running, line = {}, 0, loop.line()
  loop.run(function()
    for p in configurations do
      local row = { reused = false }
      for name, value in pairs(p) do
        row[name] = values.label(value)
      end
      rows[#rows + 1], running = row, running + 1
      loop.spawn(function()
        for name, cell in pairs(evaluator:evaluate(p)) do
          row[name] = cell
        end
        running = running - 1
        line:wake()
      end)
      while running > 4 * setting.jobs do
        line:wait()
      end
    end
    while running > 0 do
      line:wait()
    end
  end)
  return rows
end

function tune.run(given, parameters, chosen)
  local plan = plans.open(given)
  local pending = { space.complete(plan, parameters) }
  return evaluate_all(setting_for(plan, options.read("occ.run", OPTIONS, chosen)), function() return table.remove(pending) end)[1]
end

function tune.tune(given, chosen)
  local plan = plans.open(given)
  local whole = space.new(plan.over, plan.where)
  local points = whole:points()
  local rows = evaluate_all(setting_for(plan, options.read("occ.tune", OPTIONS, chosen)), function()
    local point = points()
    return point and whole:at(point)
  end)
  return Table.of_rows(rows, tables.join(whole.names, COLUMNS))
end

return tune
