-- Checks that memory stays flat over many cycles of compile, load, launch and free. It needs a GPU to itself.
-- Usage: occlua scripts/dev/cycles.lua [CYCLES]
local files = require "occlua.base.files"
local occ = require "occlua"

local SOURCE = "__global__ void k(int *x) { x[threadIdx.x] = CYCLE; }"
local QUICK = { "-minimal", "--Ofast-compile=max" } -- these halve NVRTC's time, which is most of a cycle's
local WARM_UP, MOST_GROWTH_MIB = 2000, 4 -- the code that is kept in memory reaches its bound at 1,000

local scratch <close> = files.scratch()
require("occlua.native.system").setenv("XDG_CACHE_HOME", scratch.path)

local gpu, cycles, warm = occ.gpu(), math.tointeger(arg[1]) or 10000, nil
assert(cycles > WARM_UP, "that is too few cycles to tell")
print(gpu.name .. "\ncycle\thost MiB\tdevice MiB")
for cycle = 1, cycles do
  local k = occ.compile { source = SOURCE, kernel = "k", defines = { CYCLE = cycle }, flags = QUICK }
  local x <close> = gpu:buffer(occ.zeros("i32", 1 << 18))
  k:launch { grid = 1, block = 32, args = { x } }
  assert(x[1] == cycle)
  if cycle % 1000 == 0 then
    local free, total = gpu:free_memory()
    local host, device = files.read "/proc/self/status":match "VmRSS:%s*(%d+)" / 1024, (total - free) / 2 ^ 20
    print(("%d\t%.1f\t%.1f"):format(cycle, host, device))
    warm = warm or cycle >= WARM_UP and { host = host, device = device } or nil
    if cycle + 1000 > cycles and math.max(host - warm.host, device - warm.device) > MOST_GROWTH_MIB then
      error "memory grew after the warm-up"
    end
  end
end
