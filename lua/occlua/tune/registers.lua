-- Turns a plan into one that varies only the limit on its kernel's registers.
local devices = require "occlua.devices"
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local space = require "occlua.plan.space"
local sweep = require "occlua.predict.sweep"
local tune = require "occlua.tune"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local registers = {}

local LOWEST_CAP, DEFAULT_BLOCK = 24, 256

---@class occlua.RegisterSweep
---@field knob "max_registers"|"min_blocks" which of the two it varies; 0 is the kernel as written
---@field kernel occlua.Kernel as written
---@field block integer|string
---@field runs boolean whether the plan says enough to run the kernel

---@param plan occlua.Plan
---@param p occlua.Parameters the same in every row
---@param knob string
---@param settings integer[]
---@return occlua.Plan
local function varying(plan, p, knob, settings)
  local over = {}
  for name, value in pairs(p) do
    over[name] = { value }
  end
  over[knob] = settings
  local varied = maps.merge(plan, { over = over })
  varied.where = nil
  return varied
end

---Compiles under every setting, and keeps the first of those that come out alike.
---@param plan occlua.Plan
---@param device occlua.Device
---@param knob string
---@return integer[] settings
local function distinct_settings(plan, device, knob)
  local seen, settings = {}, {}
  for row in tune.tune(plan, { dry = true, device = device }):rows() do
    local outcome = table.concat({ row.registers or row.message, row.spill_stores or "", row.spill_loads or "" }, " ")
    settings[#settings + 1], seen[outcome] = not seen[outcome] and row[knob] or nil, true
  end
  return settings
end

---@param plan occlua.Plan
---@param p occlua.Parameters
---@param device occlua.Device
---@param kernel occlua.Kernel
---@return string knob
---@return integer[] settings
local function candidates(plan, p, device, kernel)
  if kernel.max_threads then
    local warps = (kernel.max_threads - 1) // device.warp_size + 1
    return "min_blocks",
      sweep.range(0, math.min(device.max_blocks_per_sm, device.max_threads_per_sm // device.warp_size // warps))
  end
  -- Under the highest cap the compiler takes all that it can use, which is often more than it takes by itself.
  local highest = math.min(255, device.max_registers_per_thread)
  local most = tune.run(plan, maps.merge(p, { max_registers = highest }), { dry = true, device = device }).registers
    or highest
  local step, caps = math.max(1, device.register_unit // device.warp_size), { 0 }
  for cap = LOWEST_CAP, math.max(most, kernel.registers) + step - 1, step do
    caps[#caps + 1] = math.min(cap, highest)
  end
  return "max_registers", lists.concat(caps, { highest })
end

---The plan that sweep_regs.lua runs.
---@param given string|table a plan, or a file of CUDA source
---@param chosen { device: occlua.DeviceRef?, block: occlua.Shape? }?
---@return occlua.Plan plan over each setting that changes the registers or spills; its other parameters are the
--- reference's
---@return occlua.RegisterSweep
function registers.vary(given, chosen)
  local checked = options.read("occ.vary_registers", { device = values.any, block = values.shape }, chosen)
  local plan, device = plans.open(given), devices.resolve(checked.device)
  local p = maps.merge(space.complete(plan), { max_registers = 0, min_blocks = 0, block = checked.block })
  device = plan.device and devices.resolve(plan.device).cc == device.cc and devices.resolve(plan.device) or device
  local job = jobs.resolver(plan, requests.arch_of(device))(p)
  if job.request.kind == "cubin" then
    problem.raise("%s is compiled already; a cap on registers needs its source or PTX", job.request.file)
  end
  local step, own = job.steps[1], jobs.resolver(plan, requests.arch_of(device))(space.complete(plan)).request
  if job.problem then
    problem.raise("the plan's launch: %s", job.problem)
  elseif own.knobs.max_registers then
    problem.note("your build has a cap of %d registers; row 0 is the kernel without it", own.knobs.max_registers)
  end
  if next(plan.over or {}) then
    problem.note("sweeping with %s", vocabulary.describe(maps.pick(p, maps.keys(plan.over))))
  end
  local kernel = require("occlua.compile.kernel").new(require("occlua.compile").code(job.request), step.kernel)
  local block = checked.block or step.shape.block or kernel.required_block or kernel.max_threads or DEFAULT_BLOCK
  local runs = step.shape.grid ~= nil and step.shape.block ~= nil
  if step.shape.block and values.label(step.shape.block) ~= values.label(block) then
    problem.warn(
      "the plan's launch sets its own block of %s, so a block of %s can only be predicted",
      values.label(step.shape.block),
      values.label(block)
    )
    runs = false
  end
  if not runs then
    plan = maps.merge(
      plan,
      { launch = maps.merge(step.shape, { block = block }), kernel = job.request.kernels[step.kernel] }
    )
    plan.steps, plan.args, plan.check, p.block = nil, nil, nil, nil
  elseif not plan.check and #job.buffers > 0 then
    plan.check = { reference = {}, peak_rtol = 1e-4 }
  end
  local knob, settings = candidates(plan, p, device, kernel)
  table.insert(settings, own.knobs[knob] and 2 or #settings + 1, own.knobs[knob])
  settings = distinct_settings(varying(plan, p, knob, settings), device, knob)
  table.sort(settings)
  return varying(plan, p, knob, settings), { knob = knob, kernel = kernel, block = values.label(block), runs = runs }
end

return registers
