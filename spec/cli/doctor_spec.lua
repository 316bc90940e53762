local h = require "support.helpers"

local compiling = h.with_compiler(it, pending)

local function findings(line)
  local by_part = {}
  for _, row in ipairs(h.json(line .. " doctor --format json")) do
    by_part[row.part] = row
  end
  return by_part
end

-- The start of a command that finds this in place of the driver's library.
local function with_driver(source)
  local folder = h.folder { ["driver.c"] = source }
  h.output("cc -shared -fPIC -o libcuda.so.1 driver.c", folder)
  return ("LD_LIBRARY_PATH=%s occlua"):format(folder)
end

describe("occlua doctor", function()
  compiling("names what it finds", function() assert.matches("NVRTC +%d+%.%d+ at /", (h.output "occlua doctor")) end)

  it("finds nvdisasm in the toolkit, and says how to get a missing one", function()
    local alone = h.without_toolkit()
    local toolkit = h.folder { ["bin/nvdisasm"] = "" }
    assert.equal(toolkit .. "/bin/nvdisasm", findings((alone:gsub("/nowhere", toolkit))).nvdisasm.found)
    h.has(findings("PATH=/nowhere " .. alone).nvdisasm.advice, "explain needs it", "nvidia-cuda-nvdisasm")
  end)

  it("says what to do about each gap, and each remedy once", function()
    local out = h.output(h.without_toolkit() .. " doctor")
    h.has(out, "NVRTC: it makes compiles quick; ", "nothing can be run")
    assert.equal(1, select(2, out:gsub("install the CUDA toolkit", "")))
  end)

  compiling("tells a driver that is too old from a missing one", function()
    local old = findings(with_driver "int cuDriverGetVersion(int *version) { *version = 11040; return 0; }")
    h.has(old.driver.found, "CUDA 11.4")
    h.has(old.driver.advice, "too old", "update the driver")
    local missing = findings(with_driver "int nothing;")
    assert.same({ "none", false, false }, { missing.driver.found, missing.driver.ok, old.driver.ok })
    h.has(missing.GPUs.advice, "no NVIDIA driver is installed")
  end)

  it("finds a cache that can't be written", function()
    h.has(findings("touch file; XDG_CACHE_HOME=$PWD/file occlua")["code cache"].advice, "can't be written")
  end)
end)
