-- Runs occlua over the stand-in GPU, on app.lua over the fake driver.
local h = require "support.helpers"
local stand_in = require "support.stand_in"

local fake = {}

local LIBRARY = package.searchpath("fake_cuda", package.cpath)

-- `it`, for specs that need the recorder and nvcc.
function fake.only_if_built(it, pending)
  return h.only_if(LIBRARY and h.tool "nvcc" and h.tool "ptxas", "needs nvcc and CUPTI's headers", it, pending)
end

local images = {}

-- The path of app.cu, built with those flags.
function fake.image(flags)
  flags = flags or "-fatbin -arch=sm_90"
  if not images[flags] then
    images[flags] = h.folder() .. "/app.image"
    h.output(("%s %s %s -o %s"):format(h.tool "nvcc", flags, h.quote(h.spec .. "/program/app.cu"), images[flags]))
  end
  return images[flags]
end

local also

-- Runs a line of shell in which `$APP` is the program, and takes its cases. `options` has `flags`, `folder` and `cupti`.
function fake.shell(line, options)
  options = options or {}
  also = also or h.file("also.lua", 'require("occlua.compile.toolkit").cupti = function() return os.getenv "FAKE_CUPTI" end')
  local folder = options.folder or h.folder()
  local script = "#!/bin/sh\nexec %s %s %s \"$@\"\n"
  h.write(folder .. "/app", script:format(h.quote(h.program), h.quote(h.spec .. "/program/app.lua"), fake.image(options.flags)))
  local start = ("chmod +x app; APP=./app; export FAKE_CUDA=%s FAKE_CUPTI=%s; "):format(h.quote(LIBRARY), h.quote(options.cupti or LIBRARY))
  local ran = h.shell(start .. stand_in.shell { twins = h.spec .. "/program/twins.lua", also = also } .. line, folder)
  ran.folder = folder
  return ran
end

return fake
