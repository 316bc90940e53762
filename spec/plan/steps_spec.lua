-- Plans of several steps, and parameters that are macros or only look like them.
local h = require "support.helpers"

local compiling = h.with_compiler(it, pending)

describe("a plan of several steps", function()
  local SOURCE = [[
    __global__ void clear(float *y) { *y = 0; }
    __global__ void __launch_bounds__(256, 1) work(float *y) {
      float held[64];
    #pragma unroll
      for (int i = 0; i < 64; i++) held[i] = y[threadIdx.x + 256 * i];
    #pragma unroll
      for (int i = 0; i < 256; i++) held[i % 64] = held[i % 64] * held[(i + 7) % 64] + 1;
    #pragma unroll
      for (int i = 0; i < 64; i++) y[threadIdx.x + 256 * i] = held[i];
    }]]
  local PLAN = [[
    local y = require("occlua").zeros("f32", 16384)
    local steps = { { kernel = "clear", block = 1, grid = 1, args = { y } }, { kernel = "work", block = 256, grid = 8, args = { y } } }
    return { file = "k.cu", steps = steps, %s }]]

  local function project(keys) return h.folder { ["k.cu"] = SOURCE, ["plan.lua"] = PLAN:format(keys) } end

  compiling("has its main kernel swept, by the knob that fits it", function()
    local out = h.output("occlua sweep_regs.lua plan.lua --device h100", project "")
    h.has(out, "work on H100", "min_blocks  registers")
    assert.truthy(out:find "\n +0 +%d+ +0 +3 +0.375" and out:find "\n +5 +48 +0 +5 +0.625", out)
  end)

  compiling("applies min_blocks to the steps that have bounds", function()
    local rows = h.json("occlua tune plan.lua --dry --device h100 --format json", project "over = { min_blocks = { 4, 8 } }")
    assert.same({ 64, 32 }, { rows[1].registers, rows[2].registers }) -- 65,536 registers over so many blocks of 256
  end)

  compiling("isn't warned of a reference that has steps of its own", function()
    local keys = "over = { min_blocks = { 4, 8 }, carveout = { 0, 50 } }, check = { reference = { steps = { steps[1] } } }"
    local _, err = h.output("occlua tune plan.lua --dry --device h100", project(keys))
    assert.equal("", err)
  end)
end)

describe("a parameter with a small name", function()
  local SOURCE = "#ifndef tile\n#define tile 1\n#endif\n__global__ void k(float *y) {\n#if use_cache == 1\n*y = 1;\n#endif\ny[1] = tile; }"
  local PLAN = 'return { file = "k.cu", over = { tile = { 1, 2 }, use_cache = { 0, 1 } }, launch = { block = 32 }, %s }'

  local function tune(keys)
    return h.shell("occlua tune plan.lua --dry --device h100", h.folder { ["k.cu"] = SOURCE, ["plan.lua"] = PLAN:format(keys) })
  end

  compiling("is named by the hint if an #if tests it, and gets a warning while it isn't passed", function()
    local hint = "defines = function(p) return { tile = p.tile, use_cache = p.use_cache } end"
    h.has(tune "".err, hint)
    local partly = tune "defines = function(p) return { tile = p.tile } end"
    assert.equal(0, partly.status)
    h.has(partly.err, "warning: k.cu tests the macro use_cache", hint)
    assert.equal("", tune(hint).err)
  end)

  compiling("is set by -D without becoming a macro", function()
    local folder = h.folder {
      ["k.cu"] = "__global__ void k(float *y) { int block = blockIdx.x; y[block] = 1; }",
      ["plan.lua"] = 'return { file = "k.cu", over = { block = { 128, 256 } } }',
    }
    h.has(h.output("occlua sweep_regs.lua plan.lua -D block=256 --device h100", folder), "blocks of 256", "compiled")
  end)
end)
