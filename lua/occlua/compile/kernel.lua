-- A compiled kernel: its facts as fields, and methods that run it. Those load the GPU's modules, which lie in a layer
-- above, only when they are called; so compiling needs no GPU.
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
---@param launch occlua.LaunchOptions
function Kernel:launch(launch)
  options.self(self, Kernel, "k:launch")
  require("occlua.gpu.direct").launch(self, launch)
end

---Times it, with the GPU warm and the cost of launching hidden.
---@param launch occlua.TimeOptions
---@return occlua.Timing
function Kernel:time(launch)
  options.self(self, Kernel, "k:time")
  return (require("occlua.gpu.direct").time(self, launch))
end

---What the CUDA runtime says of it and of a launch, to set against the model.
---@param launch occlua.LaunchOptions
---@return { registers: integer, static_smem: integer, stack: integer, max_threads: integer, blocks_per_sm: integer,
--- active_clusters: integer? }
function Kernel:runtime(launch)
  options.self(self, Kernel, "k:runtime")
  return (require("occlua.gpu.direct").runtime(self, launch))
end

---Counts on the chip how many blocks with this kernel's resources an SM holds at once.
---@param launch occlua.LaunchOptions
---@return integer most on any SM
---@return occlua.Residency
function Kernel:residency(launch)
  options.self(self, Kernel, "k:residency")
  local counted = require("occlua.gpu.direct").residency(self, launch)
  return counted.max, counted
end

---@param code occlua.Code
---@param index integer among the code's kernels
---@return occlua.Kernel
function kernel.new(code, index)
  local facts = code.kernels[index]
  local self = maps.merge(facts, {
    short_name = names.brief(facts.name),
    code = maps.copy(code), -- a copy is loaded apart from any other, with variables of its own
    compiler = code.compiler,
    log = code.log,
  })
  return setmetatable(self, Kernel)
end

return kernel
