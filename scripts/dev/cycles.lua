-- Checks that memory stays flat over many cycles of compile, load, launch and free. It needs a GPU to itself.
-- Usage: occlua scripts/dev/cycles.lua [CYCLES]
local files = require "occlua.base.files"
local occ = require "occlua"
local system = require "occlua.native.system"

local SOURCE = "__global__ void k(int *x) { x[threadIdx.x] = CYCLE; }"
local QUICK = { "-minimal", "--Ofast-compile=max" } -- these halve NVRTC's time, which is most of a cycle's
local WARM_UP = 2000 -- cycles; the code that is kept in memory reaches its bound at 1,000
local CYCLES_PER_READING = 1000
local MOST_GROWTH_MIB = 4

local scratch <close> = files.scratch()
system.setenv("XDG_CACHE_HOME", scratch.path)

local gpu = occ.gpu()
local cycles = math.tointeger(arg[1]) or 10000
assert(cycles > WARM_UP, "that is too few cycles to tell")

---@param cycle integer
local function run_cycle(cycle)
  local kernel = occ.compile { source = SOURCE, kernel = "k", defines = { CYCLE = cycle }, flags = QUICK }
  local x <close> = gpu:buffer(occ.zeros("i32", 1 << 18))
  kernel:launch { grid = 1, block = 32, args = { x } }
  assert(x[1] == cycle)
end

---@return { host: number, device: number } mebibytes in use
local function read_memory()
  local free, total = gpu:free_memory()
  local host_kibibytes = tonumber(files.read "/proc/self/status":match "VmRSS:%s*(%d+)")
  return { host = host_kibibytes / 1024, device = (total - free) / 2 ^ 20 }
end

print(gpu.name .. "\ncycle\thost MiB\tdevice MiB")
local readings = {}
for cycle = 1, cycles do
  run_cycle(cycle)
  if cycle % CYCLES_PER_READING == 0 then
    local reading = read_memory()
    print(("%d\t%.1f\t%.1f"):format(cycle, reading.host, reading.device))
    table.insert(readings, reading)
  end
end

local warm, last = readings[WARM_UP // CYCLES_PER_READING], readings[#readings]
if math.max(last.host - warm.host, last.device - warm.device) > MOST_GROWTH_MIB then
  error "memory grew after the warm-up"
end
