-- Which cap on registers makes a kernel fastest, and why
local occ = require "occlua"

local o, out = occ.command {
  name = "occlua sweep_regs.lua",
  summary = "Compile a kernel under each register cap that changes it, and time each on a GPU",
  example = "occlua sweep_regs.lua gemm.cu --kernel 'gemm<float, 8>' --device h100 --block 256",
  { "file", "a .cu file to predict for, or a plan to time; by default a bundled N-body kernel", count = "?" },
  "kernel", "device", "block", "compile", "format", "html",
}
local plan = occ.plan(o.file or "occlua:kernels/hermite.lua", { kernel = o.kernel, include = o.include,
  defines = o.defines, flags = o.flags, compiler = o.compiler, compile_commands = o.compile_commands })
local gpu = occ.gpu_like(o.device)
local device = occ.device(o.device or gpu or plan.device or "h100")
local function report(t, about) return o.html and occ.report.registers(t, about):save(o.html) end

local can_compile, why = occ.can_compile(device)
if not can_compile then
  local t = occ.sweep { device = device, block = o.block or 256,
    over = { registers = occ.range(16, device.max_registers_per_thread, 8) } }
  local note = ("Nothing was compiled or timed, as %s. "):format(why)
    .. ("This is the model alone, for any kernel with blocks of %s on %s."):format(t[1].block, device.name)
  t = t:select("registers", "blocks_per_sm", "occupancy", "limited_by")
  out:say("%s\n", note)
  out:result(t)
  report(t, { notes = { note } })
  return t:plot { x = "registers", y = "occupancy", kind = "steps", to = out.aside }
end

local caps, about = occ.vary_registers(plan, { device = device, block = o.block })
local knob, timed = about.knob, gpu and about.runs
local t = occ.tune(caps, { device = device, dry = not timed, cutoff = false, finals = false })
local usable, plain = t:where { status = timed and "ok" or "compiled" }, t[1]
local title = ("%s on %s, blocks of %s, %s (0 is as written)"):format(about.kernel.short_name,
  (timed and gpu or device).name, about.block, timed and "checked and timed" or "predicted")
out:say("%s\n", title)
out:result(t:select(knob, "registers", "spill_stores", "blocks_per_sm", "occupancy", "limited_by", "status",
  timed and "time_us" or nil))
for row in t:where(function(row) return row.message end):rows() do
  out:say("%s %d: %s", knob, row[knob], row.message)
end
if #usable == 0 then
  report(t, { title = title, notes = { "No cap gave a kernel that works." } })
  os.exit(1, true)
end
out:say ""
usable:plot { x = "registers", y = timed and "time_us" or "occupancy", log = timed and "y" or nil, to = out.aside }

local best = assert(timed and usable:min "time_us" or usable:where { spill_stores = 0 }:max "occupancy"
  or plain.status == "compiled" and plain or usable:min "spill_stores")
local paste = knob == "max_registers" and "-maxrregcount=" .. best[knob] -- the very form that was compiled
  or ("__launch_bounds__(%d, %d)"):format(best.max_threads, best[knob])
local verdict = "Leave it alone: no cap is clearly faster than the kernel as written."
if not timed then
  verdict = ("Nothing was timed, as %s. Occupancy isn't speed: fewer warps with more registers are often faster. %s")
    :format(gpu and "only a plan says how to launch a kernel" or "this machine has no such GPU",
    plain.message and ("As written it can't launch; use a smaller block, or %s."):format(paste)
    or best.occupancy > plain.occupancy and paste .. " holds the most warps without spilling; time it first."
    or "No cap holds more warps without spilling, so leave it alone until you have timed it.")
elseif not plain.time_us or plain.time_us / best.time_us >= 1.02 + (best.spread or 0) + (plain.spread or 0) then
  verdict = ("Use %s: %s.\nIt has %d registers, %d bytes of spills and %.1f%% occupancy, against %d, %d and %.1f%%.")
    :format(paste, plain.time_us and ("%.2f times as fast as written"):format(plain.time_us / best.time_us)
    or "the fastest that runs", best.registers, best.spill_stores, 100 * best.occupancy, plain.registers,
    plain.spill_stores, 100 * plain.occupancy)
end
out:say("\n%s", verdict)
report(t, { title = title, notes = { verdict }, best = best })
