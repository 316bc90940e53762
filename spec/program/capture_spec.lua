-- Captures that the real recorder makes of a fake program, replayed on the stand-in GPU.
local fake = require "program.fake"
local h = require "support.helpers"
local occ = require "occlua"
local system = require "occlua.native.system"

local recording = fake.only_if_built(it, pending)

local function capture(cases, options) return fake.shell("occlua capture --output c -- $APP " .. cases, options) end

local function entries(folder)
  local names = system.list(folder)
  table.sort(names)
  return names
end

describe("occlua capture", function()
  recording("records the costliest kernel into a private folder, whose plan tunes", function()
    local ran = capture "copy hungry"
    assert.same({ 0, "y[3] = 8.0\n" }, { ran.status, ran.out }, ran.err)
    h.has(ran.err, "will be run twice", "captured hungry", "It replays bit for bit")
    local folder = ran.folder .. "/c"
    assert.same({ "after.bin", "before.bin", "capture.json", "code.cubin", "code.ptx", "plan.lua" }, entries(folder))
    assert.same({ 0, 0 }, { system.stat(folder).mode & 0x3f, system.stat(folder .. "/before.bin").mode & 0x3f })
    assert.equal(("<ffff"):pack(2, 4, 6, 8), h.read(folder .. "/after.bin"))
    local tuned = fake.shell("mv c moved && occlua tune moved/plan.lua", { folder = ran.folder })
    h.has(tuned.out, "max_registers=40: 1 ms, 2.00 times as fast as the shipped code", "1 wrong, such as max_registers=32: argument 1")
  end)

  recording("takes a kernel by its name, and a launch that is typical of it", function()
    local ran = fake.shell "occlua capture --kernel 'copy*' --output c -- $APP hungry uneven"
    assert.equal(("<ffff"):pack(20, 21, 22, 23), h.read(ran.folder .. "/c/after.bin"))
    h.has(fake.shell "occlua capture --kernel gemm --output c -- $APP copy".err, "no kernel like 'gemm'; its costliest are: copy_of")
  end)

  recording("follows pointers in memory, and moves those to variables", function()
    for _, case in ipairs { "through", "variables" } do
      h.has(capture(case).err, "It replays bit for bit")
    end
  end)

  recording("gives a second run the same input", function()
    h.has(fake.shell "echo 7 >in; occlua capture --output c -- $APP input <in".err, "It replays bit for bit")
  end)

  recording("finds an output that held its results already, with PTX and without", function()
    for _, flags in ipairs { "-fatbin -arch=sm_90", "-cubin -arch=sm_90" } do
      local ran = capture("again", { flags = flags })
      h.has(ran.err, "It replays bit for bit")
      local _, count = h.read(ran.folder .. "/c/capture.json"):gsub('"poisoned": true', "")
      assert.equal(1, count)
    end
  end)

  recording("states a tolerance for float atomics", function()
    local ran = capture "atomics"
    h.has(ran.err, "It replays within 0.0001")
    h.has(h.read(ran.folder .. "/c/plan.lua"), 'check = { type = "f32", rtol = 0.0001')
  end)

  recording("keeps a launch that doesn't replay, says why, and won't tune it", function()
    for case, words in pairs { clock = "it reads the clock", texture = "it uses a texture", idle = "there is no output to check" } do
      local ran = fake.shell("occlua capture --output c -- $APP " .. case .. "; echo $?; occlua tune c/plan.lua")
      assert.same({ "1\n", 1 }, { ran.out, ran.status }, case)
      assert.equal(2, select(2, ran.err:gsub(words, "")), ran.err)
    end
  end)

  recording("leaves nothing where it can't record, and says why", function()
    for line, words in pairs {
      ["occlua capture --output c -- $APP managed"] = "it reaches managed memory",
      ["occlua capture --output c -- $APP graph"] = "it runs only in graphs",
      ["occlua capture --output c --most-memory 0.001 -- $APP large"] = "past the limit of 1 MiB",
      ["trap '' XFSZ; ulimit -f 2000; occlua capture --output c -- $APP large"] = "its memory couldn't be written",
      ["echo 7 | occlua capture --output c -- $APP input"] = "didn't come in the program's second run",
    } do
      local ran = fake.shell(line)
      assert.same({ 1, { "app" } }, { ran.status, entries(ran.folder) }, line)
      h.has(ran.err, words)
    end
  end)

  it("overwrites nothing, and refuses before it runs the program", function()
    local folder = h.folder { ["c/plan.lua"] = "mine" }
    local ran = h.shell("occlua capture --output c -- touch ran", folder)
    assert.same({ 2, { "c" } }, { ran.status, entries(folder) })
    h.has(ran.err, "c is there already")
  end)
end)

describe("a capture", function()
  local made

  local function copy()
    made = made or capture "hungry wide".folder
    local folder = h.folder()
    h.output(("cp -r %s/c %s"):format(made, folder))
    return folder
  end

  recording("gives its arguments to a search of the source", function()
    local folder = copy()
    h.write(folder .. "/plan.lua", ('return { capture = "c", file = %q, over = { FACTOR = { 2, 3 }, block = { 64, 256 } } }'):format(
      h.spec .. "/program/app.cu"))
    local out = fake.shell("occlua tune plan.lua --store runs.db", { folder = folder }).out
    h.has(out, "2 ok, 2 wrong", "FACTOR=2 block=256: 2 ms, 1.00 times as fast as the shipped code")
    h.has(fake.shell("occlua tune plan.lua --store runs.db", { folder = folder }).out, "(4 from the store)")
  end)

  recording("compiles its source with the program's cap, and tunes by its plan's own hint", function()
    local folder = capture("hungry", { flags = "-fatbin -arch=sm_90 -maxrregcount=48" }).folder
    local hinted = h.read(folder .. "/c/plan.lua"):gsub("%-%- (%l+ = )", "%1"):gsub("%.%./my.cu", h.spec .. "/program/app.cu")
    h.write(folder .. "/c/plan.lua", hinted)
    assert.same({ [48] = 4 }, occ.tune(folder .. "/c", { dry = true }):counts "registers")
  end)

  recording("allows no variant that the program's other launches couldn't use", function()
    local folder = capture("hungry widest", { flags = "-fatbin -arch=sm_90 -maxrregcount=64" }).folder
    local t = occ.tune({ capture = folder .. "/c", over = { max_registers = { 64, 72 } } }, { dry = true, device = "h100" })
    assert.same({ "compiled", "unlaunchable" }, t:column "status") -- 1,024 threads can't have more than 64 registers
    h.has(t[2].message, "the program launches it with blocks of 1024 too")
    local bounded = occ.run({ capture = copy() .. "/c" }, { min_blocks = 2 }, { dry = true, device = "h100" })
    assert.same({ 512, 64 }, { bounded.max_threads, bounded.registers })
  end)

  recording("refuses keys that it replaces", function()
    local folder = copy() .. "/c"
    local function dry(plan)
      plan.capture = folder
      return occ.tune(plan, { dry = true })
    end
    h.refuses("can't have args", dry, { args = {} })
    h.refuses("this capture is of hungry", dry, { kernel = "copy_of" })
    h.refuses("TILE can't change a capture's own code", dry, { over = { TILE = { 1 } } })
    h.refuses("checked against the program's results", dry, { check = print })
    h.refuses("argument 3 is no pointer", dry, { check = { scratch = { 3 } } })
  end)

  recording("is refused if it is cut, damaged or newer", function()
    for damage, words in pairs {
      ["truncate -s -1 c/before.bin"] = "before.bin has 55 bytes, and should have 56",
      ["printf x | dd of=c/before.bin conv=notrunc"] = "before.bin was changed",
      ["printf x | dd of=c/before.bin bs=1 seek=50 conv=notrunc"] = "before.bin was changed",
      ["printf x | dd of=c/after.bin conv=notrunc"] = "after.bin was changed",
      ["echo >>c/code.ptx"] = "code.ptx was changed",
      ["rm c/code.cubin"] = "code.cubin is missing",
      ["truncate -s 200 c/capture.json"] = "not valid JSON",
      ["sed -i 's/\"grid\": 1/\"grid\": 2/' c/capture.json"] = "capture.json was changed",
      ["sed -i 's/\"format\": 1/\"format\": 2/' c/capture.json"] = "has format 2, and this occlua reads up to 1",
      ["rm c/capture.json"] = "is no capture",
    } do
      local ran = fake.shell(damage .. " 2>/dev/null; occlua tune c/plan.lua", { folder = copy() })
      assert.equal(2, ran.status, damage)
      h.has(ran.err, words)
    end
  end)
end)
