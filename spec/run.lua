-- Runs the specs with busted, inside the host: occlua spec/run.lua [FILE or FOLDER...] [busted's flags]
local system = require "occlua.native.system"

local spec = system.realpath(arg[0]):match "^(.*)/"
local program = system.realpath "/proc/self/exe":match "^(.*)/"
-- A release archive has busted and the specs' C modules in spec/lib.
package.path = ("%s/lib/?.lua;%s/lib/?/init.lua;%s"):format(spec, spec, package.path)
package.cpath = ("%s/lib/?.so;%s/spec/?.so;%s"):format(spec, program, package.cpath)

local scratch <close> = require("occlua.base.files").scratch()
system.setenv("XDG_CACHE_HOME", scratch.path .. "/cache")
system.setenv("OCCLUA_PROFILES", "")
system.setenv("COLUMNS", "80")
require("support.helpers").set_up(spec, scratch.path)

local words = { [0] = arg[0], "--output=support.report", "--no-auto-insulate", table.unpack(arg) }
words[#words + 1] = (arg[1] or "-"):find "^%-" and spec or nil
_G.arg = words
require "busted.runner" { standalone = false }
