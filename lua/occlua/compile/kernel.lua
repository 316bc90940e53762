-- A compiled kernel: its facts as fields, and methods that run it.
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"

local kernel = {}

---@class occlua.Kernel: occlua.KernelFacts
---@field short_name string for a terminal
---@field compiler string?
---@field log string? the compiler's
---@field code occlua.Code
local Kernel = { __name = "kernel" }
Kernel.__index = Kernel

function Kernel:__tostring()
  return ("%s for %s: %d registers, %d bytes of static shared memory"):format(
    self.name,
    self.arch,
    self.registers,
    self.static_smem
  )
end

---Runs it, and waits for it to end.
---@param given occlua.LaunchOptions
function Kernel:launch(given)
  options.self(self, Kernel, "k:launch")
  require("occlua.gpu.direct").launch(self, given)
end

---Times it, with the GPU warm and the cost of launching hidden.
---@param given occlua.TimeOptions
---@return occlua.Timing
function Kernel:time(given)
  options.self(self, Kernel, "k:time")
  return (require("occlua.gpu.direct").time(self, given))
end

---What the CUDA runtime says of it and of a launch, to set against the model.
---@param given occlua.LaunchOptions
---@return { registers: integer, static_smem: integer, stack: integer, max_threads: integer, blocks_per_sm: integer,
--- active_clusters: integer? }
function Kernel:runtime(given)
  options.self(self, Kernel, "k:runtime")
  return (require("occlua.gpu.direct").runtime(self, given))
end

---Counts on the chip how many blocks with this kernel's resources an SM holds at once.
---@param given occlua.LaunchOptions
---@return integer most on any SM
---@return occlua.Residency
function Kernel:residency(given)
  options.self(self, Kernel, "k:residency")
  local counted = require("occlua.gpu.direct").residency(self, given)
  return counted.max, counted
end

---@param code occlua.Code
---@param index integer
---@return occlua.Kernel
function kernel.new(code, index)
  -- Its own copy of the code is loaded apart from any other, with variables of its own.
  return setmetatable(
    maps.merge(
      code.kernels[index],
      {
        short_name = names.brief(code.kernels[index].name),
        code = maps.merge(code),
        compiler = code.compiler,
        log = code.log,
      }
    ),
    Kernel
  )
end

return kernel
