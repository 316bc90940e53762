-- Shows that memory stays flat over many cycles of compile, load, launch and free. It needs a GPU.
-- Usage: OCCLUA_CACHE_MB=0 occlua scripts/dev/cycles.lua [CYCLES]
local occ = require "occlua"

local gpu, cycles = occ.gpu(), math.tointeger(arg[1]) or 10000
print "cycle\thost MiB\tdevice MiB"
for cycle = 1, cycles do
  local k =
    occ.compile { source = "__global__ void k(int *x) { x[threadIdx.x] = CYCLE; }", defines = { CYCLE = cycle } }
  local x <close> = gpu:buffer(occ.zeros("i32", 1 << 18))
  k:launch { grid = 1, block = 32, args = { x } }
  assert(x[1] == cycle)
  if cycle % math.ceil(cycles / 5) == 0 then
    collectgarbage()
    local free, total = gpu:free_memory()
    print(cycle, require("occlua.files").read "/proc/self/status":match "VmRSS:%s*(%d+)" // 1024, (total - free) >> 20)
  end
end
