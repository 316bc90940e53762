-- A stand-in for the GPUs, so that the timed path runs on any machine. It replaces only the native modules that
-- call the CUDA runtime and CUPTI, here and in the workers. Workers are real processes, and kernels are really compiled; a launch
-- then calls the Lua twin of its kernel, which changes the memory and says how long it took.
--
-- In a spec, inside busted's `insulate`:   local occ = stand_in.install(teardown, { cards = { "A", "B" } })
-- In a line of shell:                      h.output(stand_in.shell() .. "occlua tune plan.lua")
local h = require "support.helpers"
local system = require "occlua.native.system"

local stand_in = {}

local folder

-- What stand_in/attach.lua reads. Code has a cache of its own, as its defines are noted only when it is compiled.
local function variables(options)
  folder = folder or h.folder()
  return {
    STAND_IN_FOLDER = folder,
    STAND_IN_CARDS = table.concat(options.cards or { "Stand-in" }, ","),
    STAND_IN_TWINS = options.twins or h.spec .. "/support/stand_in/twins.lua",
    STAND_IN_HASH = package.searchpath("hash", package.cpath),
    STAND_IN_ALSO = options.also or "/dev/null", -- more Lua for every process to run first
    XDG_CACHE_HOME = folder .. "/cache",
  }
end

local function attach_path() return h.spec .. "/support/stand_in/attach.lua" end

-- Loads occlua afresh over the stand-in. `teardown` is that of the block that calls this.
function stand_in.install(teardown, options)
  local cache, modules = os.getenv "XDG_CACHE_HOME", {}
  teardown(function()
    system.setenv("XDG_CACHE_HOME", cache)
    for name, module in pairs(modules) do
      package.loaded[name] = module
    end
  end)
  for name, value in pairs(variables(options or {})) do
    system.setenv(name, value)
  end
  for name, module in pairs(package.loaded) do
    if name:find "^occlua" then
      modules[name], package.loaded[name] = module, nil
    end
  end
  dofile(attach_path())
  return require "occlua"
end

-- The start of a line of shell, after which `occlua` runs over the stand-in.
function stand_in.shell(options)
  local words = {}
  for name, value in pairs(variables(options or {})) do
    words[#words + 1] = ("export %s=%s; "):format(name, h.quote(value))
  end
  local attach = h.quote(("dofile %q"):format(attach_path()))
  return ('%socclua() { %s -e %s "$@"; }; '):format(table.concat(words), h.quote(h.program), attach)
end

-- The CUDA source of the kernels that twins.lua stands in for.
function stand_in.kernels() return h.spec .. "/support/stand_in/kernels.cu" end

-- Calls `f`, and gives the launches of the twins in that time, each with its `card`, `kernel`, `block` and `us`.
function stand_in.launches(f)
  local log = h.write(variables({}).STAND_IN_FOLDER .. "/launches", "")
  f()
  local launches = {}
  for card, kernel, block, us in h.read(log):gmatch "(%d+) (%S+) (%d+) (%S+)\n" do
    launches[#launches + 1] = { card = tonumber(card), kernel = kernel, block = tonumber(block), us = tonumber(us) }
  end
  os.remove(log)
  return launches
end

return stand_in
