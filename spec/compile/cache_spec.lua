local h = require "support.helpers"

local compiling = h.with_compiler(it, pending)

local COMPILE = [[XDG_CACHE_HOME=$PWD/cache occlua -e 'local build = require "occlua.compile.build"
  local run, compiles = build.run, 0
  build.run = function(...) compiles = compiles + 1 return run(...) end
  for i = 1, tonumber(os.getenv "TIMES" or 1) do
    local k = require("occlua").compile { file = "k.cu", device = "8.6", include = { "a", "b" }, defines = { I = i } }
    io.write(k.static_smem, " ")
  end
  print(compiles)']]

local function project()
  return h.folder {
    ["k.cu"] = '#include <outer.h>\n__global__ void k(char *x) { __shared__ volatile char s[SIZE]; s[*x] = I; }',
    ["a/other.h"] = "", ["b/outer.h"] = '#include "inner.h"', ["b/inner.h"] = "#define SIZE 100",
  }
end

describe("the code cache", function()
  compiling("spares a second compile, until a header changes or another takes its place", function()
    local folder = project()
    assert.equal("100 1\n100 0\n", (h.output(COMPILE .. "; " .. COMPILE, folder)))
    h.write(folder .. "/b/inner.h", "#define SIZE 200")
    assert.equal("200 1\n", (h.output(COMPILE, folder)))
    h.write(folder .. "/a/outer.h", "#define SIZE 300")
    assert.equal("300 1\n", (h.output(COMPILE, folder)))
  end)

  compiling("compiles again after a change in occlua's version, or in the Lua that shapes an entry", function()
    local folder = project()
    local function compile_after(lua)
      return (h.output(COMPILE:gsub("occlua %-e '", function(start) return start .. lua .. "\n" end), folder))
    end
    local function with_edit_in(module)
      return ([[local host = require "occlua.native.host"
        local read = host.read
        host.read = function(path) return path == "lua/occlua/%s" and "edited" or read(path) end]]):format(module)
    end
    assert.equal("100 1\n", compile_after "")
    assert.equal("100 0\n", compile_after(with_edit_in "base/text.lua"))
    assert.equal("100 1\n", compile_after(with_edit_in "compile/wrapper.lua"))
    assert.equal("100 1\n", compile_after(with_edit_in "code/log.lua"))
    assert.equal("100 1\n", compile_after 'package.loaded["occlua.base.version"] = "9.9.9"')
  end)

  compiling("keeps nothing where a macro names a header", function()
    local folder = project()
    h.write(folder .. "/b/outer.h", '#define NAME "inner.h"\n#include NAME')
    assert.equal("100 1\n100 1\n", (h.output(COMPILE .. "; " .. COMPILE, folder)))
  end)

  compiling("compiles again for a file that was cut short", function()
    assert.equal("100 1\n100 1\n", (h.output(COMPILE .. "; truncate -s 500 cache/occlua/code/*/*; " .. COMPILE, project())))
  end)

  compiling("stays within its size", function()
    local folder = project()
    h.output("export OCCLUA_CACHE_MB=0.125 TIMES=40; " .. COMPILE, folder)
    local bytes = tonumber((h.output("cat cache/occlua/code/*/* | wc -c", folder)))
    assert.is_true(bytes > 0 and bytes <= 131072)
  end)

  compiling("works on, with a warning, where it can't write", function()
    local folder = project()
    local out, err = h.output("touch cache; " .. COMPILE, folder)
    assert.equal("100 1\n", out)
    h.has(err, "isn't being kept")
  end)
end)
