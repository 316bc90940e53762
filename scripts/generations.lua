-- One kernel across all generations of GPU
local occ = require "occlua"

local o, out = occ.command {
  name = "occlua generations.lua",
  summary = "Compile a kernel for every compute capability, and show its occupancy on each",
  example = "occlua generations.lua gemm.cu --kernel 'gemm<float, 8>' --block 256",
  { "file", "a .cu file; by default a bundled N-body kernel", count = "?" },
  "kernel",
  "block",
  "dynamic_smem",
  "compile",
  "format",
}

local rows, kernels, nearest = {}, {}, nil
local devices = occ.devices "capability"
for i = #devices, 1, -1 do
  kernels[i] = occ.can_compile(devices[i])
    and occ.compile {
      file = o.file or "occlua:kernels/hermite.cu",
      kernel = o.kernel,
      device = devices[i],
      include = o.include,
      defines = o.defines,
      flags = o.flags,
      compiler = o.compiler,
      compile_commands = o.compile_commands,
    }
  nearest = nearest or kernels[i]
end
assert(nearest, select(2, occ.can_compile "9.0"))

-- Where the compiler can't make code for a device, that of the next generation stands in.
for i = #devices, 1, -1 do
  nearest = kernels[i] or nearest
  local block = o.block or nearest.max_threads or 128
  local r = occ.occupancy { device = devices[i], kernel = nearest, block = block, dynamic_smem = o.dynamic_smem }
  rows[i] = {
    device = devices[i].cc,
    architecture = devices[i].architecture,
    compiled_for = nearest.arch,
    block = block,
    registers = nearest.registers,
    blocks_per_sm = r.blocks_per_sm,
    occupancy = r.occupancy,
    limited_by = r.limited_by,
  }
end
out:result(
  occ.table(
    rows,
    { "device", "architecture", "compiled_for", "block", "registers", "blocks_per_sm", "occupancy", "limited_by" }
  )
)
