local h = require "support.helpers"

local compiling = h.with_compiler(it, pending)

describe("the host", function()
  it("runs a script with its arguments, as lua does", function()
    local folder = h.folder { ["s.lua"] = "#!/usr/bin/env occlua\nprint(arg[0], #arg, arg[-1], ...)" }
    assert.equal("s.lua\t2\tx = 1\ta b\t--help\n", (h.output("occlua -e 'x = 1' s.lua 'a b' --help", folder)))
  end)

  it("runs -e in order, and standard input", function()
    assert.equal("2\n", (h.output "occlua -e 'x = 1' -e 'print(x + 1)'"))
    assert.equal("a\n7\n", (h.output "echo 'print(...)' | occlua - a; echo 'print(7)' | occlua"))
  end)

  compiling("finds a script's neighbours, C modules included, from any folder", function()
    local folder = h.folder { ["d/s.lua"] = 'print(require "near", type(require("header").blocks))', ["d/near.lua"] = "return 5" }
    local module = package.searchpath("header", package.cpath)
    assert.equal("5\tfunction\n", (h.output(("cp %s d/ && occlua d/s.lua"):format(h.quote(module)), folder)))
  end)

  it("finds the user's rocks", function()
    local home = h.folder { [".luarocks/share/lua/5.4/rock.lua"] = "return 9" }
    assert.equal("9\n", (h.output(("HOME=%s occlua -e 'print((require \"rock\"))'"):format(home))))
  end)

  it("prefers a script in the current folder to a bundled one", function()
    assert.equal("mine\n", (h.output("occlua sweep_regs.lua", h.folder { ["sweep_regs.lua"] = "print 'mine'" })))
  end)

  it("reports an error at the user's line, with none of its own", function()
    local ran = h.shell("occlua s.lua", h.folder { ["s.lua"] = 'local occ = require "occlua"\nocc.occupancy { device = 9, block = -1 }' })
    assert.equal(1, ran.status)
    assert.matches("^occlua: s.lua:2: occ.occupancy: block: [^\n]*\n$", ran.err)
    h.has(h.shell("occlua s.lua", h.folder { ["s.lua"] = "local function f() error {} end\nf()" }).err, "s.lua:1:", "s.lua:2:")
  end)

  it("exits with 2 on wrong usage", function()
    for line, words in pairs { ["--nope"] = "unknown option", clac = "did you mean 'calc'", ["-e"] = "needs a value",
      ["calc --blok 3"] = "--block", ["calc --device 8.6 --block -1"] = "--block: expected", ["calc --device h10 --block 1"] = "unknown device",
      ["sweep_regs.lua --nope"] = "--help", ["sweep_regs.lua none.cu"] = "can't read none.cu" } do
      local ran = h.shell("occlua " .. line)
      assert.same({ 2, "" }, { ran.status, ran.out }, line)
      h.has(ran.err, words)
    end
  end)

  it("refuses before the work an output that would replace an input, or can't be written", function()
    local folder = h.folder { ["my.cu"] = "// mine" }
    h.has(h.shell("occlua sweep_regs.lua --html my.cu", folder).err, "isn't overwritten")
    h.has(h.shell("occlua tune none.lua --emit no/x.h", folder).err, "its folder doesn't exist")
    assert.equal("// mine", h.read(folder .. "/my.cu"))
  end)

  it("has help and a version", function()
    h.has(h.output "occlua --help", "calc", "sweep_regs.lua", "Example:")
    assert.matches("^occlua %d+%.%d+%.%d+\n$", (h.output "occlua --version"))
  end)

  it("stops on Ctrl-C, through pcall and coroutines, and closes what is open", function()
    local folder = h.folder { ["s.lua"] = [[
      local _ <close> = setmetatable({}, { __close = function() print "closed" end })
      os.execute(("(sleep 0.2; kill -INT %d) &"):format(require("occlua.native.system").pid()))
      while true do pcall(coroutine.wrap(function() while true do end end)) end]] }
    assert.same({ status = 130, out = "closed\n", err = "occlua: interrupted\n" }, h.shell("timeout 20 occlua s.lua", folder))
  end)

  it("fails when its output can't be written", function()
    h.has(h.shell "occlua -e 'print(1)' >/dev/full".err, "can't write the output")
  end)

  it("has a prompt that takes expressions and long statements, and outlives errors", function()
    local out, err = h.output "printf 'for i = 1, 2 do\\nprint(i * 11)\\nend\\nerror \"oops\"\\nocc.range(1, 2)\\n' | occlua -i"
    h.has(out, "11\n22\n", "{ 1, 2 }")
    h.has(err, "oops")
  end)

  h.only_if(h.installed "script", "needs script", it, pending)("edits lines on a terminal", function()
    -- Ctrl-A goes to the start of the line, and the up arrow recalls it.
    local keys = [[(sleep 1; printf '1\0014\n'; sleep 0.3; printf '\033[A+1000\n'; sleep 0.3; printf '\004')]]
    h.has(h.output(keys .. " | TERM=xterm timeout 20 script -qec occlua /dev/null"), "41\r\n", "1041\r\n")
  end)
end)
