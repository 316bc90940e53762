local h = require "support.helpers"

local NVCC = h.tool "nvcc"
local compiling = h.with_compiler(it, pending)
local with_nvcc = h.only_if(NVCC, "needs nvcc", it, pending)

local function record(name, registers, spills)
  return ("ptxas info    : Compiling entry function '%s' for 'sm_80'\nptxas info    : Function properties for %s\n"
    .. "    %d bytes stack frame, %d bytes spill stores, %d bytes spill loads\nptxas info    : Used %d registers\n")
    :format(name, name, spills, spills, spills, registers)
end

describe("occlua diff", function()
  local folder = h.folder {
    old = record("same", 32, 0) .. record("_Z1kIiEvv", 32, 0) .. record("gone", 20, 0),
    better = record("same", 32, 0) .. record("_Z1kIiEvv", 30, 0) .. record("fresh", 99, 8),
    fuller = record("same", 32, 0) .. record("_Z1kIiEvv", 33, 0),
    spilling = record("same", 32, 16),
    empty = "",
  }
  local function status(line)
    return h.shell("occlua diff " .. line, folder).status
  end

  it("shows what was added, removed and changed, and passes what is no worse", function()
    local rows = h.json("occlua diff old better --format json", folder)
    assert.same({ "changed", "added", "removed" }, { rows[1].change, rows[2].change, rows[3].change })
    assert.same({ 32, 30, "registers 32 → 30" }, { rows[1].old_registers, rows[1].new_registers, rows[1].details })
    h.has(h.output("occlua diff old old", folder), "No regression", "3 unchanged")
  end)

  it("exits with 1 on lost occupancy or new spills, past their thresholds", function()
    assert.same({ 1, 1, 0 }, { status "old fuller", status "old fuller --max-occupancy-loss 24", status "old fuller --max-occupancy-loss 25" })
    assert.same({ 1, 0 }, { status "old spilling", status "old spilling --max-spill-gain 16" })
    assert.equal(0, status "old fuller --block 32")
  end)

  it("follows a kernel whose parameters changed", function()
    local other = h.folder { a = record("_Z1kPf", 32, 0), b = record("_Z1kPfi", 64, 0) }
    assert.equal(1, h.shell("occlua diff a b", other).status)
  end)

  compiling("sees a launch bound that was added, unless the other side is a log", function()
    local other = h.folder { ["a.cu"] = "__global__ void k() {}", ["b.cu"] = "__global__ void __launch_bounds__(32) k() {}",
      log = record("_Z1kv", 4, 0) }
    assert.same({ 1, 0 }, { h.shell("occlua diff a.cu b.cu --arch 80", other).status, h.shell("occlua diff log b.cu --arch 80", other).status })
  end)

  it("takes a saved baseline", function()
    h.output("occlua inspect old --format json >base.json; occlua inspect old --format csv >base.csv", folder)
    assert.same({ 0, 1, 0, 1 }, { status "base.json old", status "base.json fuller", status "base.csv old", status "base.csv spilling" })
  end)

  it("takes a baseline that went through a spreadsheet", function()
    h.write(folder .. "/saved.csv", '"Name";"Arch";"Registers";"Spill stores";"Static smem";"Occupancy"\nsame;sm_80;32;0;4.224;0,75\nTotal;;32;0;;\n')
    local rows = h.json("occlua inspect saved.csv --format json", folder)
    assert.same({ 1, "same", 4224 }, { #rows, rows[1].name, rows[1].static_smem })
  end)

  it("says so where the builds have nothing in common", function()
    h.write(folder .. "/other", record("other", 255, 0))
    h.has(h.output("occlua diff old other", folder), "Nothing to compare: 0 changed, 1 added, 3 removed")
  end)

  it("writes Markdown for a pull request", function()
    h.has(h.shell("occlua diff old fuller --format md", folder).out, "**1 regression**", "| k\\<int\\> | sm_80 |", "100% → 75%")
  end)

  it("doesn't pass a build that it couldn't read", function()
    assert.same({ 2, 2 }, { status "old empty", status "old missing" })
  end)

  with_nvcc("finds new spills in binaries", function()
    for name, flags in pairs { a = "", b = "-maxrregcount=32" } do
      h.output(("%s -cubin -arch=sm_80 %s -o %s %s/support/sample.cu"):format(NVCC, flags, name, h.spec), folder)
    end
    local ran = h.shell("occlua diff a b", folder)
    assert.equal(1, ran.status)
    h.has(ran.out, "hungry", "gains spills")
  end)
end)
