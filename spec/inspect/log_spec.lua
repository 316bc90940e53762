local h = require "support.helpers"
local names = require "occlua.code.names"
local occ = require "occlua"

local function log(name)
  return ("%s/data/logs/%s.log"):format(h.spec, name)
end

-- The facts of each kernel as a line of CSV, with no heading.
local function facts(path)
  local t = occ.inspect(path):select("name", "arch", "registers", "static_smem", "barriers", "stack", "spill_stores")
  return t:format("csv"):match "^[^\n]*\n(.*)"
end

describe("occ.inspect of a log", function()
  it("takes no device function for a kernel", function()
    assert.equal('"calls_lookup(int*, int)",sm_86,24,0,0,128,0\ncalls_fib(int*),sm_86,24,0,0,0,0\n', facts(log "debug"))
    assert.same({ 0, 0, 0, 0 }, occ.inspect(log "device_functions"):column "spill_stores")
  end)

  it("lets the linker's figures replace the compiler's, without the reserved kilobyte", function()
    assert.equal('"linked(float*, int)",sm_90,118,2304,3,72,0\n', facts(log "rdc"))
    assert.equal('"linked(float*, int)",sm_90,118,2304,,72,0\n', facts(log "cuda12_rdc"))
    assert.same({ 2304, 2304, 2304 }, occ.inspect(log "nvlink_multi_arch"):column "static_smem")
  end)

  it("flags spills, and a kernel that is near the next step", function()
    assert.same({ "spills", nil, nil, "spills" }, occ.inspect(log "spills"):column "flags")
    local near = h.file("near", (h.read(log "spills"):gsub("Used 54", "Used 51")))
    local row = occ.inspect(near, { kernel = "min_blocks", block = 256 })[1]
    assert.same({ 4, 3, "near: 48 registers give 5 blocks" }, { row.blocks_per_sm, row.registers_to_next, row.flags })
  end)

  local clean = h.read(log "templates")
  for form, text in pairs {
    ["MSBuild's prefixes and CRLF"] = clean:gsub("([^\n]*)\n", "  12>  %1\r\n"),
    ["timestamps and colours"] = clean:gsub("([^\n]*)\n", "2025-01-01T10:00:00.1234567Z \27[0m%1\27[0K\n"):gsub("info", "\27[1;36minfo\27[0m"),
    ["other output in between"] = clean:gsub("\n", "\n[ 42%%] Building CUDA object k.cu.o\r[3/7] 10 registers\n"),
    ["UTF-16"] = "\xff\xfe" .. clean:gsub(".", "%0\0"),
    ["the same build twice"] = clean .. clean,
  } do
    it("reads " .. form, function()
      assert.equal(facts(log "templates"), facts(h.file("log", text)))
    end)
  end

  it("reads UTF-16 that was appended to UTF-8, and warns of a last record that may be cut", function()
    local first, second = h.read(log "basic"), h.read(log "spills")
    assert.equal(facts(h.file("both.log", first .. second)), facts(h.file("both.log", first .. second:gsub(".", "%0\0"))))
    local _, err = h.output("occlua inspect cut.log", h.folder { ["cut.log"] = first:match "^.-used 0 barriers" })
    h.has(err, "stops inside its last record")
  end)

  it("keeps apart the lines of numbered jobs", function()
    local next_other_line = h.read(log "spills"):gmatch "[^\n]+"
    local mixed = {}
    for line in clean:gmatch "[^\n]+" do
      table.insert(mixed, ("1>%s\n2>%s\n"):format(line, next_other_line() or ""))
    end
    local t = occ.inspect(h.file("log", table.concat(mixed)))
    assert.same({ 40, 54, 54, 32 }, t:where { arch = "sm_89" }:where(function(row) return not row.symbol:find "^_Z" end):column "registers")
  end)

  it("is read from standard input, sorted, shortened for the terminal and whole in files", function()
    local out = h.output("occlua inspect --sort registers:desc <" .. log "templates")
    h.has(out, "demo::block_sum<double, 1024>  ")
    h.lacks(out, "void ")
    h.has(h.output("occlua inspect - --format csv <" .. log "templates"), "void demo::block_sum<double, 1024>(")
  end)

  it("says what to do about a log without records", function()
    local ran = h.shell "echo '[100%] Built target app' | occlua inspect"
    assert.equal(2, ran.status)
    h.has(ran.err, "-Xptxas -v")
  end)

  it("shortens a name of any length, keeping its last arguments", function()
    local name = "void a::b::kernel<" .. ("c::tile<d::shape<128, 64> >, "):rep(300) .. "17>(a::params)"
    assert.equal("kernel<tile<>, tile<>, ti..., tile<>, 17>", names.shorten(name, 41))
  end)
end)
