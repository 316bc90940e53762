-- The knobs that are flags of ptxas, against nvcc and ptxas run directly. compile_spec.lua has max_registers and min_blocks.
local binary = require "occlua.native.binary"
local h = require "support.helpers"
local occ = require "occlua"

local NVCC, PTXAS = h.tool "nvcc", h.tool "ptxas"
local compiling = h.with_compiler(it, pending)
local with_nvcc = h.only_if(NVCC and PTXAS, "needs nvcc and ptxas", it, pending)

local HERMITE = h.root .. "/kernels/hermite.cu"

-- Each of the two values gives the kernel other code than the default does, and than the other value does.
local KNOBS = {
  { name = "register_usage", option = "--register-usage-level=", values = { 0, 10 }, most = 10 },
  { name = "ptxas_level", option = "-O", values = { 0, 1 }, most = 3 },
}

-- Runs a compiler, and gives the path of what it wrote.
local function made_by(command, input, name)
  local folder = h.folder()
  h.output(("%s -arch=sm_90 -o %s %s"):format(command, name, h.quote(input)), folder)
  return folder .. "/" .. name
end

-- A digest of the instructions of the cubin's own kernel, without the empty ones that occlua adds to learn its types.
local function machine_code(cubin)
  local texts = {}
  for name, contents in pairs(binary.sections(cubin)) do
    if name:find "^%.text%." and not name:find "occlua_" then
      table.insert(texts, contents)
    end
  end
  assert.equal(1, #texts)
  return require("occlua.native.digest").sha256(texts[1])
end

local function by_tool(command, input) return machine_code(h.read(made_by(command, input, "out.cubin"))) end

local function by_occlua(options)
  options.device = "h100"
  return machine_code(occ.compile(options).code.image)
end

for _, knob in ipairs(KNOBS) do
  local name, low, high = knob.name, knob.values[1], knob.values[2]
  local function flag(value) return "-Xptxas=" .. knob.option .. value end

  describe(name, function()
    with_nvcc("gives the machine code that its flag gives under nvcc", function()
      local default = by_occlua { file = HERMITE, compiler = "nvcc" }
      for _, value in ipairs(knob.values) do
        local expected = by_tool(NVCC .. " -cubin " .. flag(value), HERMITE)
        assert.not_equal(default, expected)
        assert.equal(expected, by_occlua { file = HERMITE, compiler = "nvcc", [name] = value })
      end
    end)

    with_nvcc("gives for a PTX file the machine code that ptxas gives", function()
      local ptx = made_by(NVCC .. " -ptx", HERMITE, "hermite.ptx")
      local default = by_occlua { file = ptx }
      for _, value in ipairs(knob.values) do
        local expected = by_tool(PTXAS .. " " .. knob.option .. value, ptx)
        assert.not_equal(default, expected)
        assert.equal(expected, by_occlua { file = ptx, [name] = value })
      end
    end)

    compiling("changes the code under NVRTC, as its flag does", function()
      local default = by_occlua { file = HERMITE, compiler = "nvrtc" }
      for _, value in ipairs(knob.values) do
        local code = by_occlua { file = HERMITE, compiler = "nvrtc", [name] = value }
        assert.not_equal(default, code)
        assert.equal(by_occlua { file = HERMITE, compiler = "nvrtc", flags = flag(value) }, code)
      end
    end)

    for compiler, spec in pairs { nvrtc = compiling, nvcc = with_nvcc } do
      spec("wins over the same flag among the user's with " .. compiler, function()
        local wanted = by_occlua { file = HERMITE, compiler = compiler, [name] = low }
        assert.not_equal(wanted, by_occlua { file = HERMITE, compiler = compiler, [name] = high })
        assert.equal(wanted, by_occlua { file = HERMITE, compiler = compiler, [name] = low, flags = flag(high) })
      end)
    end

    with_nvcc("is refused for a cubin, by its name", function()
      local cubin = made_by(NVCC .. " -cubin", h.file("k.cu", "__global__ void k() {}"), "k.cubin")
      local refusal = ("k.cubin is compiled already, so defines, max_registers, min_blocks and %s can't change it"):format(name)
      h.refuses(refusal, occ.compile, { file = cubin, device = "h100", [name] = 0 })
    end)

    it("is refused outside its range", function()
      for _, value in ipairs { -1, knob.most + 1, 1.5 } do
        local refusal = ("%s: expected a whole number from 0 to %d, got %s"):format(name, knob.most, value)
        h.refuses(refusal, occ.compile, { file = HERMITE, device = "h100", [name] = value })
      end
    end)
  end)
end

describe("max_registers and min_blocks", function()
  local BOUNDED = "__global__ void __launch_bounds__(128) k(int *x) { *x = 1; }"

  with_nvcc("are refused for a cubin, as defines are", function()
    local cubin = made_by(NVCC .. " -cubin", h.file("k.cu", BOUNDED), "k.cubin")
    for key, value in pairs { max_registers = 32, min_blocks = 2, defines = { N = 1 } } do
      h.refuses("so defines, max_registers and min_blocks can't change it", occ.compile, { file = cubin, device = "h100", [key] = value })
    end
  end)

  with_nvcc("say what takes the place of min_blocks in PTX", function()
    local ptx = made_by(NVCC .. " -ptx", h.file("k.cu", BOUNDED), "k.ptx")
    h.refuses("in PTX, it is the directive .minnctapersm", occ.compile, { file = ptx, device = "h100", min_blocks = 2 })
  end)

  compiling("warn where a launch bound overrides the cap", function()
    local folder = h.folder { ["k.cu"] = h.read(HERMITE):gsub("__global__ void", "%0 __launch_bounds__(128, 1)") }
    local _, err = h.output([[occlua -e 'require("occlua").compile { file = "k.cu", device = "h100", max_registers = 32 }']], folder)
    h.has(err, "sets its own limit on registers with __launch_bounds__ (vary min_blocks instead), which overrides max_registers")
  end)
end)
