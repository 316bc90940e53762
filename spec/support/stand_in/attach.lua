-- Puts the stand-in into this process, and into each worker that it starts. It comes before any other module.
local here = debug.getinfo(1, "S").source:match "^@(.*)/"
local digest = require "occlua.native.digest"
local process = require "occlua.native.process"
local rtc = require "occlua.native.rtc"
local system = require "occlua.native.system"

local device = dofile(here .. "/device.lua")
local natives = assert(loadfile(here .. "/natives.lua"))(device, assert(loadfile(here .. "/data.lua"))(device))
for name, module in pairs(natives) do
  package.loaded["occlua.native." .. name] = module
end

-- A GPU worker's clock moves only while its kernels run.
if os.getenv "STAND_IN_ROLE" == "gpu" then
  system.now = device.now
end

local WORKER = [[
  require("occlua.native.system").setenv("STAND_IN_ROLE", %q)
  dofile %q
  os.exit((require("occlua.cli").main { "--worker", %q }))]]

local start = process.start
function process.start(argv, is_worker)
  if argv[2] == "--worker" then
    argv = { argv[1], "-e", WORKER:format(argv[3], here .. "/attach.lua", argv[3]) }
  end
  return start(argv, is_worker)
end

-- A cubin doesn't say which defines made it, and a twin needs them.
local compile = rtc.compile
function rtc.compile(text, name, options, ...)
  local output = compile(text, name, options, ...)
  if output.image then
    local path = ("%s/%s.options"):format(os.getenv "STAND_IN_FOLDER", digest.sha256(output.image))
    local draft = path .. system.pid()
    assert(io.open(draft, "w")):write(table.concat(options, "\n"), "\n"):close()
    assert(os.rename(draft, path))
  end
  return output
end

dofile(os.getenv "STAND_IN_ALSO")
