-- Which cap on registers makes a kernel fastest, and why
local occ = require "occlua"

local flags, out = occ.command {
  name = "occlua sweep_regs.lua",
  summary = "Compile a kernel under each register cap that changes it, and time each on a GPU",
  example = "occlua sweep_regs.lua gemm.cu --kernel 'gemm<float, 8>' --device h100 --block 256",
  { "file", "a .cu file to predict for, or a plan to time; by default a bundled N-body kernel", count = "?" },
  "kernel",
  "device",
  "block",
  "compile",
  "format",
  "html",
}

---@param t occlua.Table
---@param words { title: string?, notes: string[], best: table? }
local function save_page(t, words)
  if flags.html then
    occ.report.registers(t, words):save(flags.html)
  end
end

---Without a compiler, all that can be shown is the occupancy of any kernel at each count of registers.
---@param device occlua.Device
---@param why string
local function show_model_alone(device, why)
  local counts = occ.range(16, device.max_registers_per_thread, 8)
  local swept = occ.sweep { device = device, block = flags.block or 256, over = { registers = counts } }
  local t = swept:select("registers", "blocks_per_sm", "occupancy", "limited_by")
  local note = ("Nothing was compiled or timed, as %s. "):format(why)
    .. ("This is the model alone, for any kernel with blocks of %s on %s."):format(swept[1].block, device.name)
  out:say("%s\n", note)
  out:result(t)
  save_page(t, { notes = { note } })
  t:plot { x = "registers", y = "occupancy", kind = "steps", to = out.aside }
end

-- 1. Read the plan, and choose the device.
local plan = occ.plan(flags.file or "occlua:kernels/hermite.lua", {
  kernel = flags.kernel,
  include = flags.include,
  defines = flags.defines,
  flags = flags.flags,
  compiler = flags.compiler,
  compile_commands = flags.compile_commands,
})
local gpu = occ.gpu_like(flags.device)
local device = occ.device(flags.device or gpu or plan.device or "h100")
local can_compile, why_not = occ.can_compile(device)
if not can_compile then
  return show_model_alone(device, why_not --[[@as string]])
end

-- 2. Find the caps that change the code.
local capped_plan, sweep = occ.vary_registers(plan, { device = device, block = flags.block })

-- 3. Check each and time it in full; or, if it can't be run here, only predict.
local is_timed = gpu and sweep.runs
local t = occ.tune(capped_plan, { device = device, dry = not is_timed, cutoff = false, finals = false })

-- 4. Show the rows.
local columns = { sweep.knob, "registers", "spill_stores", "blocks_per_sm", "occupancy", "limited_by", "status" }
local card, method = device.name, "predicted"
if gpu and is_timed then
  card, method = gpu.name, "checked and timed"
  table.insert(columns, "time_us")
end
local name = sweep.kernel.short_name
local title = ("%s on %s, blocks of %s, %s (0 is as written)"):format(name, card, sweep.block, method)
out:say("%s\n", title)
out:result(t:select(columns))
for row in t:rows() do
  if row.message then
    out:say("%s %d: %s", sweep.knob, row[sweep.knob], row.message)
  end
end

-- 5. Plot them, and say what to do.
local verdict = occ.recommend(t, sweep)
if verdict.best then
  out:say ""
  if is_timed then
    t:where { status = "ok" }:plot { x = "registers", y = "time_us", log = "y", to = out.aside }
  else
    t:where { status = "compiled" }:plot { x = "registers", y = "occupancy", to = out.aside }
  end
  out:say("\n%s", verdict.text)
end
save_page(t, { title = title, notes = { verdict.text }, best = verdict.best })
if not verdict.best then
  os.exit(1, true)
end
