-- From a program to a verdict, over the fake driver and the stand-in GPU. In twins.lua, `hungry` is twice as fast with
-- 40 registers.
local entry = require "occlua.code.entry"
local fake = require "program.fake"
local h = require "support.helpers"
local occ = require "occlua"
local random = require "occlua.base.random"

local recording = fake.only_if_built(it, pending)

local TIME = " --seconds 60" -- so that a busy machine still tries every variant

describe("sweep_regs.lua on a program", function()
  recording("sweeps its costliest kernel against the shipped code", function()
    local ran = fake.shell("occlua sweep_regs.lua" .. TIME .. " -- $APP copy hungry")
    h.has(ran.out, "hungry on Stand-in", "Use __maxnreg__(40): 2.00 times as fast as the shipped code", "max_registers 32, min_blocks 0")
  end)

  recording("says what the advice replaces, and what it would do to the template's other instances", function()
    local out = fake.shell("occlua sweep_regs.lua" .. TIME .. " -- $APP instances").out
    h.has(out, "in place of the kernel's __maxnreg__", "another runs with blocks of 1024, and might no longer launch")
  end)

  recording("takes the PTX that a cubin has for debuggers, and says when there is none", function()
    local line = "occlua sweep_regs.lua" .. TIME .. " -- $APP hungry"
    h.has(fake.shell(line, { flags = "-cubin -arch=sm_90 -lineinfo" }).out, "Use __maxnreg__(40)")
    local ran = fake.shell(line, { flags = "-cubin -arch=sm_90" })
    assert.equal(1, ran.status)
    h.has(ran.err, "hungry ships with no PTX")
  end)
end)

describe("sweep_program.lua", function()
  recording("confirms a gain in the program, and leaves winners that trace can run", function()
    local ran = fake.shell("occlua sweep_program.lua --output out --html r.html" .. TIME .. " -- $APP hungry copy copy copy clock clock clock")
    assert.equal(0, ran.status, ran.err)
    h.has(ran.err, "will be run twice", "6 more times")
    h.has(ran.out, "Use __maxnreg__(40) in hungry: 2.00 times as fast in the program.")
    h.has(ran.out, "All kernels together: 1.62 times as fast (16 ms, against 26 ms).")
    assert.equal(1, select(2, ran.out:gsub("y%[3%]", "")))
    local t = occ.load(ran.folder .. "/out/results.csv")
    assert.same({ "faster", "not tuned", "nothing to gain" }, t:column "result")
    h.has(t[2].message, "it reads the clock")
    h.has(h.read(ran.folder .. "/r.html"), "__maxnreg__(40)")

    local tuned = fake.shell("occlua trace --tuned out --output t.csv -- $APP hungry", { folder = ran.folder })
    h.has(tuned.err, "hungry ran with __maxnreg__(40)")
    local row = occ.load(ran.folder .. "/t.csv")[1]
    assert.same({ 40, 1000 }, { row.registers, row.time_us })
    local rebuilt = fake.shell("occlua trace --tuned out -- $APP hungry", { folder = ran.folder, flags = "-fatbin -arch=sm_90 -DFACTOR=5" })
    h.has(rebuilt.err, "hungry didn't run tuned", "was it built anew?")
  end)

  recording("advises nothing that the program doesn't bear out", function()
    local ran = fake.shell("APP_GAINS_NOTHING=1 occlua sweep_program.lua" .. TIME .. " -- $APP hungry")
    h.has(ran.out, "not confirmed", "Leave hungry alone", "All kernels together: no clear gain")
    h.lacks(ran.out, "Use ")
  end)

  recording("runs the program only twice where there is nothing to gain", function()
    local ran = fake.shell("occlua sweep_program.lua" .. TIME .. " -- sh -c 'echo >>runs; $0 copy' $APP")
    assert.same({ 0, "\n\n" }, { ran.status, h.read(ran.folder .. "/runs") })
    h.has(ran.out, "Nothing to gain")
  end)
end)

describe("a kernel's limits in PTX", function()
  local SOURCE = [[
    template <int N> __device__ void work(float *x) {
      float held[64];
      _Pragma("unroll") for (int i = 0; i < 64; i++) held[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 256; i++) held[i % 64] = held[i % 64] * held[(i + N) % 64] + 1;
      _Pragma("unroll") for (int i = 0; i < 64; i++) x[i] = held[i];
    }
    extern "C" __global__ void LIMIT k(float *x) { work<7>(x); }
    extern "C" __global__ void __launch_bounds__(128, 12) k2(float *x) { work<5>(x); }]]

  recording("give the code that the same limits in the source do, and leave other kernels alone", function()
    local folder, draws = h.folder { ["k.cu"] = SOURCE }, random.new(1)
    local function build(limit, kind, name)
      h.output(("%s -arch=sm_90 %s k.cu %s -o %s"):format(h.tool "nvcc", kind, h.quote("-DLIMIT=" .. limit:gsub(",", "\\,")), name), folder)
      return folder .. "/" .. name
    end
    local function resources(path) return occ.inspect(path):sort "name":select("registers", "stack", "max_threads"):format "csv" end
    for _, own in ipairs { "", "__maxnreg__(56)", "__launch_bounds__(256, 3)" } do
      local cap, blocks = 8 * draws:integer(3, 8), draws:integer(4, 8)
      for paste, limits in pairs {
        [("__maxnreg__(%d)"):format(cap)] = { max_registers = cap },
        [("__launch_bounds__(256, %d)"):format(blocks)] = { min_blocks = blocks, max_threads = 256 },
      } do
        h.write(folder .. "/edited.ptx", entry.with_limits(h.read(build(own, "-ptx", "own.ptx")), "k", limits))
        h.output(h.tool "ptxas" .. " -arch=sm_90 edited.ptx -o edited.cubin", folder)
        assert.equal(resources(build(paste, "-cubin", "pasted.cubin")), resources(folder .. "/edited.cubin"), own .. paste)
      end
    end
  end)
end)
