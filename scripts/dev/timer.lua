-- Sets k:time against the mean of a long batch of launches. It needs a GPU: occlua scripts/dev/timer.lua
local arguments = require "occlua.data.arguments"
local launch = require "occlua.gpu.launch"
local native = require "occlua.native.module"
local occ = require "occlua"
local signature = require "occlua.compile.signature"
local system = require "occlua.native.system"

local gpu, rows = occ.gpu(), {}
for _, cap in ipairs { 96, 216 } do
  local k = occ.compile { file = "occlua:kernels/hermite.cu", max_registers = cap }
  for _, size in ipairs { { 1 << 19, 128 }, { 1 << 19, 256 }, { 1 << 21, 1024 } } do
    local n, args = size[1], { [5] = size[1], [6] = size[2], [7] = 0.01 }
    for i = 1, 4 do
      args[i] = gpu:buffer(occ.random("f32", 4 * n))
    end
    local shape, collection = { grid = n // 1024, block = 128 }, arguments.collection()
    local time_us = k:time { grid = shape.grid, block = shape.block, args = args }.time_us
    local step = { kernel = k, shape = shape, args = collection:describe_args(args) }
    local bound = signature.bind(k.code, { step }, {}, collection.buffers)
    local workload = launch.prepare(gpu, k.code, bound, collection.buffers --[[@as table]])
    local launches, start = math.ceil(5e5 / time_us), system.now()
    local batch_us = native.time(workload.launches, {}, launches, false) / launches
    rows[#rows + 1] = {
      max_registers = cap,
      time_us = time_us,
      launches = launches,
      batch_us = batch_us,
      by_host_clock_us = 1e6 * (system.now() - start) / launches,
      difference = ("%+.2f%%"):format(100 * (time_us / batch_us - 1)),
    }
  end
end
print(gpu.name)
print(occ.table(rows, { "max_registers", "time_us", "launches", "batch_us", "by_host_clock_us", "difference" }))
