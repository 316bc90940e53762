local assert = require "luassert"
local fixtures = require "slurm.fixtures"
local h = require "support.helpers"
local occ = require "occlua"

local function sharded()
  local folder =
    h.folder { ["measured.csv"] = fixtures.recording(), ["plan.lua"] = 'return { replay = "measured.csv" }' }
  for i = 1, 3 do
    occ.tune(folder .. "/plan.lua", { shard = i .. "/3", store = ("%s/%d.db"):format(folder, i) })
  end
  return folder
end

local function inputs(folder)
  return { h.read(folder .. "/1.db"), h.read(folder .. "/2.db"), h.read(folder .. "/3.db") }
end

-- Merges the first shard with a store of this plan, which has to be refused.
local function refusal(folder, plan)
  occ.tune(h.write(folder .. "/other.lua", plan), { store = folder .. "/other.db" })
  local ran = h.shell("occlua merge all.db 1.db other.db", folder)
  assert.equal(2, ran.status)
  h.has(ran.err, "1.db and other.db are stores of different plans")
  assert.is_false(h.exists(folder .. "/all.db"))
  return ran.err
end

describe("shards by hand", function()
  h.with_compiler(it, pending)("merge across architectures though the plan has a reference, and say which are missing", function()
    local folder = h.folder { ["plan.lua"] = [[return { source = "__global__ void k(int *) {}", over = { block = { 32, 64, 96 } },
      launch = { grid = 1 }, args = { require("occlua").zeros("i32", 1) }, check = { reference = { block = 32 } } }]] }
    local out, err = h.output("occlua tune plan.lua --dry --device 9.0 --shard 1/3 --store a.db >/dev/null && occlua tune plan.lua --dry "
      .. "--device 8.6 --shard 3/3 --store b.db >/dev/null && occlua merge all.db a.db b.db && occlua results all.db", folder)
    h.has(out .. err, "2 new rows", "card", "lacks shard 2 of 3")
  end)
end)

describe("occlua merge", function()
  it("gives the rows and the winner of one whole run, which then measures nothing", function()
    local folder = sharded()
    h.has(h.output("occlua merge all.db 1.db 2.db 3.db", folder), "50 new rows in all.db.")
    occ.tune(folder .. "/plan.lua", { store = folder .. "/one.db" })
    assert.same(fixtures.stored(folder .. "/one.db", "A", "B"), fixtures.stored(folder .. "/all.db", "A", "B"))
    assert.same({ "A=7 B=3" }, fixtures.names(occ.load(folder .. "/all.db"):where { winner = true }))
    assert.same({ [true] = 50 }, occ.tune(folder .. "/plan.lua", { store = folder .. "/all.db" }):counts "reused")
  end)

  it("changes nothing the second time, in any order, and with itself among the inputs", function()
    local folder = sharded()
    h.output("occlua merge all.db 1.db 2.db 3.db", folder)
    local before = occ.load(folder .. "/all.db", { all = true }):format "csv"
    h.has(h.output("occlua merge all.db 3.db ./all.db 1.db 2.db 1.db", folder), "0 new rows")
    assert.equal(before, occ.load(folder .. "/all.db", { all = true }):format "csv")
  end)

  it("adds to a store, and counts a row that two inputs hold once", function()
    local folder = sharded()
    occ.tune(folder .. "/plan.lua", { store = folder .. "/one.db" })
    local first = occ.merge(folder .. "/all.db", folder .. "/1.db")
    assert.equal(#occ.load(folder .. "/1.db"), first)
    assert.equal(50 - first, occ.merge(folder .. "/all.db", { folder .. "/one.db", folder .. "/2.db" }))
    assert.equal(50, #occ.load(folder .. "/all.db", { all = true }))
  end)

  it("leaves its inputs as they were, byte for byte, whether it merges or refuses", function()
    local folder = sharded()
    local before = inputs(folder)
    refusal(folder, 'return { replay = "measured.csv", where = function(p) return p.A > 1 end }')
    h.output("occlua merge all.db 1.db 2.db 3.db", folder)
    assert.same(before, inputs(folder))
    assert.equal("", h.shell("ls | grep -e -wal -e -journal -e -shm", folder).out)
  end)

  it("says which parameters, values, configurations or data differ", function()
    local folder = sharded()
    h.write(folder .. "/wider.csv", fixtures.recording(6))
    h.has(refusal(folder, 'return { replay = "wider.csv" }'), "the values of B")
    h.write(folder .. "/renamed.csv", (fixtures.recording():gsub("^A,B", "A,C")))
    h.has(refusal(folder, 'return { replay = "renamed.csv" }'), "one has the parameters A, B, and the other A, C")
    h.write(folder .. "/edited.csv", (fixtures.recording():gsub("crashed", "wrong")))
    h.has(refusal(folder, 'return { replay = "edited.csv" }'), "the replayed file")
    h.has(
      refusal(folder, 'return { replay = "measured.csv", where = function(p) return p.A > 1 end }'),
      "the configurations that are allowed"
    )
    h.output("occlua merge all.db 1.db other.db --force", folder)
  end)

  it("checks the inputs against the store that it adds to", function()
    local folder = sharded()
    h.write(folder .. "/wider.csv", fixtures.recording(6))
    refusal(folder, 'return { replay = "wider.csv" }')
    local before = h.read(folder .. "/other.db")
    h.refuses("different plans", occ.merge, folder .. "/other.db", folder .. "/2.db")
    assert.equal(before, h.read(folder .. "/other.db"))
  end)

  it("refuses what is no store before it writes anything", function()
    local folder = sharded()
    h.write(folder .. "/empty.db", "")
    for name, words in pairs { ["plan.lua"] = "isn't a store", ["empty.db"] = "empty file", ["no.db"] = "can't read" } do
      local ran = h.shell("occlua merge all.db 1.db " .. name, folder)
      assert.equal(2, ran.status)
      h.has(ran.err, name, words)
      assert.is_false(h.exists(folder .. "/all.db"))
    end
    h.has(h.shell("occlua merge measured.csv 1.db", folder).err, "measured.csv isn't a store")
    assert.equal(fixtures.recording(), h.read(folder .. "/measured.csv"))
  end)

  it("takes paths as text", function()
    local folder = sharded()
    local odd = folder .. "/it's 100% \"a\"?mode=ro;.db"
    assert(os.rename(folder .. "/1.db", odd))
    assert.equal(50, occ.merge(odd .. "2", { odd, folder .. "/2.db", folder .. "/3.db" }))
  end)

  it("takes the finals of a run that was first merged while under way, and keeps them", function()
    local folder = h.folder()
    local store <close> = require("occlua.store").open(folder .. "/1.db", true)
    store:begin({ mode = "timed", parameters = { "A" }, over = {}, parts = {} }, "a run")
    store:put("job", "card", { A = 1 }, { status = "ok", time_us = 5 })
    occ.merge(folder .. "/all.db", folder .. "/1.db")
    occ.merge(folder .. "/early.db", folder .. "/1.db")
    store:put("job", "card", { A = 1 }, { status = "ok", time_us = 5, final = { time_us = 4 } })
    occ.merge(folder .. "/all.db", { folder .. "/1.db", folder .. "/early.db" })
    assert.same({ 4 }, occ.load(folder .. "/all.db"):column "time_us")
  end)

  it("keeps the ties of the winner's shard alone", function()
    local folder = h.folder()
    for shard, times in ipairs { { 1, 1.001 }, { 5, 5.001 } } do
      local store <close> = require("occlua.store").open(("%s/%d.db"):format(folder, shard), true)
      store:begin({ mode = "timed", parameters = { "A" }, over = {}, parts = {} }, "shard " .. shard)
      for i, time in ipairs(times) do
        local cells = { status = "ok", time_us = time, final = { time_us = time, tie = i == 2 or nil } }
        store:put(shard .. i, "card", { A = 10 * shard + i }, cells)
      end
    end
    occ.merge(folder .. "/all.db", { folder .. "/2.db", folder .. "/1.db" })
    assert.same({ 12 }, occ.load(folder .. "/all.db"):where { tie = true }:column "A")
  end)

  h.only_if(occ.can_compile "8.6", "needs a CUDA compiler", it, pending)(
    "tells dry runs apart by header and flags",
    function()
      local folder = h.folder {
        ["fill.cu"] = fixtures.KERNEL,
        ["scale.h"] = "#define SCALE 2\n",
        ["plan.lua"] = 'return { file = "fill.cu", kernel = "fill", over = { TILE = { 8, 16 }, block = { 64 } } }',
      }
      local tune = "occlua tune plan.lua --dry --device 8.6 "
      h.output(tune .. "--shard 1/2 --store 1.db && " .. tune .. "--shard 2/2 --store 2.db", folder)
      h.has(h.output("occlua merge all.db 1.db 2.db", folder), "2 new rows")
      h.output(tune .. "--shard 2/2 --store flags.db -D EXTRA", folder)
      h.has(h.shell("occlua merge all.db flags.db", folder).err, "the defines or the compiler's flags")
      h.write(folder .. "/scale.h", "#define SCALE 3\n")
      h.output(tune .. "--shard 2/2 --store header.db", folder)
      h.has(h.shell("occlua merge all.db header.db", folder).err, "the source, a header")
    end
  )
end)
