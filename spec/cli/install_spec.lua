local h = require "support.helpers"

-- A release archive has no Makefile, and a sanitized library would need its runtime.
local in_checkout = h.only_if(h.program == h.root .. "/build/occlua", "needs the checkout's own build", it, pending)

describe("make install", function()
  local stage = h.folder()
  local prefix = stage .. "/opt/o"

  in_checkout("gives a program that runs from an empty folder, with a man page and completion", function()
    h.output(("make -C %s install PREFIX=/opt/o DESTDIR=%s"):format(h.quote(h.root), stage))
    h.has(h.output(prefix .. "/bin/occlua sweep_regs.lua --device 3.5"), "model alone")
    h.has(h.read(prefix .. "/share/man/man1/occlua.1"), ".SS occlua tune", "\\-\\-budget N")
    assert.equal("--budget\n", (h.output(([[bash -c '. %s/share/bash-completion/completions/occlua
      COMP_WORDS=(occlua tune --bu) COMP_CWORD=2 _x=1; _occlua occlua --bu; echo $COMPREPLY']]):format(prefix))))
    h.has(h.read(prefix .. "/share/occlua/lua/occlua/init.lua"), 'occupancy = require("occlua.predict.occupancy").occupancy')
  end)

  in_checkout("gives a C library that C and C++ programs get the known answers from", function()
    local rows, calls = h.data "known-answers.csv", {}
    for i, row in ipairs(rows) do
      calls[i] = ("if (blocks(%s, %d, %d, %d, %d) != %d) return 1;"):format(row.device:gsub("%.", ", "), row.block, row.registers,
        row.dynamic_smem, row.barriers, row.blocks_per_sm)
    end
    local folder = h.folder { ["main.c"] = [[
      #include <occlua.h>
      static int64_t blocks(int major, int minor, int block, int registers, int smem, int barriers) {
        occ_launch launch = occ_default_launch();
        occ_result result;
        launch.block.x = block, launch.registers = registers, launch.dynamic_smem = smem, launch.barriers = barriers;
        occ_evaluate(occ_capability(major, minor), &launch, &result);
        return result.blocks_per_sm;
      }
      int main(void) { ]] .. table.concat(calls, "\n") .. " return occ_capability(99, 0) != 0; }" }
    h.has(h.read(prefix .. "/lib/pkgconfig/occlua.pc"), "prefix=/opt/o", "-locclua")
    for _, compiler in ipairs { "cc", "g++ -x c++" } do
      h.output(("%s main.c -I%s/include -L%s/lib -locclua && ./a.out"):format(compiler, prefix, prefix), folder)
    end
  end)

  in_checkout("is undone by make uninstall", function()
    h.output(("make -C %s uninstall PREFIX=/opt/o DESTDIR=%s"):format(h.quote(h.root), stage))
    assert.equal("", (h.output("find . -type f", stage)))
  end)
end)

describe("occlua init", function()
  it("writes a plan whose arguments fit the kernel, and overwrites nothing", function()
    local folder = h.folder { ["src/k.cu"] = [[struct S { int a[3]; };
      __global__ void __launch_bounds__(256) k(const float4 *__restrict__ a, int *b, S *c, S d, size_t n, double x, bool y) { *b = N; }]] }
    h.output("occlua init src/k.cu -D N=2", folder)
    h.has(h.read(folder .. "/src/k.lua"), 'file = "k.cu"', 'occ.random("f32", 4 * n)', "{ 64, 128, 256 }")
    h.has(h.output("occlua tune src/k.lua --dry --device 8.6", folder), "3 compiled")
    assert.equal(2, h.shell("occlua init src/k.cu -D N=2", folder).status)
  end)
end)

describe("occlua doctor", function()
  it("names what it finds, and what to do about a gap", function()
    assert.matches("NVRTC +%d+%.%d+ at /", (h.output "occlua doctor"))
    h.has(h.output "CUDA_HOME=/nowhere CUDA_VISIBLE_DEVICES= occlua doctor", "NVRTC: it makes compiles quick; install", "nothing can be run")
  end)
end)
