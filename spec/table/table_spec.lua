local dkjson = require "dkjson"
local h = require "support.helpers"
local occ = require "occlua"

describe("a Table", function()
  local t = occ.table({
    { name = "c", block = 64, time = 2.5 }, { name = "a", block = 32 }, { name = "b", block = 64, time = 0.1 },
    { name = "d", block = 32, time = 2.5 },
  }, { "name", "block", "time" })

  it("is read by index, by row and by column", function()
    local names = {}
    for row in t:rows() do
      names[#names + 1] = row.name
    end
    assert.same({ 4, { name = "a", block = 32 }, { "c", "a", "b", "d" } }, { #t, t[2], names })
    assert.is_nil(t[5])
  end)

  it("sorts stably, with empty cells last", function()
    assert.same({ "b", "c", "d", "a" }, t:sort "time":column "name")
    assert.same({ "c", "d", "b", "a" }, t:sort("time", "desc"):column "name")
    assert.same({ "7.5", "9.0", "10.0" }, occ.table { { cc = "10.0" }, { cc = "7.5" }, { cc = "9.0" } }:sort "cc":column "cc")
  end)

  it("filters, selects, reduces and pivots", function()
    assert.same({ "a", "d" }, t:where { block = 32 }:column "name")
    assert.same({ name = "b" }, t:where(function(row) return row.time and row.time < 1 end):select "name"[1])
    assert.same({ "b", "c", { [2.5] = 2, [0.1] = 1 } }, { t:min "time".name, t:max "time".name, t:counts "time" })
    assert.is_nil(t:where { name = "a" }:min "time")
    assert.equal(3, occ.table { { x = "n/a" }, { x = 3 }, { x = 0 } }:max "x".x)
    assert.same({ block = 64, b = 0.1, c = 2.5 }, t:pivot { rows = "block", columns = "name", value = "time" }[2])
    h.refuses("no column 'tiem'; did you mean 'time'", t.sort, t, "tiem")
    h.refuses("with a colon", t.sort, "time")
  end)

  it("prints aligned", function()
    assert.equal("name  block  time\nc        64   2.5\na        32\nb        64   0.1\nd        32   2.5", tostring(t))
  end)

  it("comes back from CSV and JSON as it was saved", function()
    math.randomseed(5)
    local rows = {}
    local words = { "gemm<float, 8>", 'say "x"', "a\nb", "=1+1", " pad ", "é", "-x", "'", "007", "@a", "a;b" }
    for i = 1, 300 do
      rows[i] = { id = i, word = words[math.random(#words)], whole = math.random(0), part = math.random() * 10.0 ^ math.random(-30, 30),
        flag = i % 2 == 0, gap = i % 3 == 0 and 1.0 or nil }
    end
    for _, name in ipairs { "/t.csv", "/t.json" } do
      local path = h.folder() .. name
      occ.table(rows):save(path)
      for i, row in ipairs(occ.load(path)) do
        assert.same(rows[i], row)
      end
      assert.equal(300, #occ.load(path))
    end
  end)

  it("keeps users' text as text in every format", function()
    local odd = occ.table { { name = "</script>|<b>" }, { name = "=1+1" } }
    h.has(odd:format "csv", "'=1+1")
    h.has(odd:format "html", "&lt;/script&gt;|&lt;b&gt;")
    h.has(odd:format "md", "\\</script\\>\\|\\<b\\>")
    assert.same({ { name = "</script>|<b>" }, { name = "=1+1" } }, (dkjson.decode(odd:format "json")))
  end)

  it("leaves the old file as it was when saving fails", function()
    local folder = h.folder { ["t.csv"] = "old" }
    local ran = h.shell([[trap '' XFSZ; ulimit -f 1; occlua -e 'local occ = require "occlua"
      occ.sweep { device = "8.6", over = { block = occ.range(1, 1024) } }:save "t.csv"']], folder)
    h.has(ran.err, "can't write t.csv")
    assert.same({ 1, "old", "t.csv\n" }, { ran.status, h.read(folder .. "/t.csv"), (h.output("ls -A", folder)) })
    h.refuses("can't tell the format", t.save, t, folder .. "/t.xls")
  end)

  it("tells a decimal mark from a grouping one by its column, or else by the rest of the file, or else warns", function()
    for text, expected in pairs {
      ["a\tt\nx\t950.5\ny\t2,500\n"] = { 950.5, 2500 },
      ["a;t\nx;950,125\ny;2.500\n"] = { 950.125, 2500 },
      ["a;t\nx;950,125\ny;1 200,375\n"] = { 950.125, 1200.375 },
      ["t;b\n1.024;1,5\n512;2\n"] = { 1024, 512 },
      ['t,b\n1.024,"1,5"\n2.500,2\n'] = { 1.024, 2.5 },
    } do
      assert.same(expected, occ.load(h.file("t.csv", text)):column "t", text)
    end
    local out, err = h.output([[occlua -e 'print(require("occlua").load("t.csv")[2].t)']], h.folder { ["t.csv"] = "a;t\nx;950\ny;2.500\n" })
    h.has(out .. err, "2.5\n", "column 2 (t): 2.500 is read as a fraction")
  end)

  it("loads a sheet as a spreadsheet saves it, and names a broken row", function()
    local loaded = occ.load(h.file("t.csv", "\u{feff}Results;;\r\n\r\ndevice;block;time\r\n8,6;32;1,5\r\n;;\r\n9;64;2\r\n"))
    assert.same({ { "8.6", "9.0" }, { 1.5, 2 } }, { loaded:column "device", loaded:column "time" })
    assert.same({ 1234.25, 900.5, 2000 }, occ.load(h.file("t.csv", "a;t\nx;1.234,25\ny;900,5\nz;2.000\n")):column "t")
    assert.same({ 1234.5, 2.0 }, occ.load(h.file("t.csv", 'a,t\nx,"1,234.5"\ny,2.000\n')):column "t")
    assert.same({ 1.234, 0.5 }, occ.load(h.file("t.csv", "a;t\nx;1,234\ny;0,500\n")):column "t")
    h.refuses("t.csv: row 3", occ.load, h.file("t.csv", 'a,b\n1,2\n"3,4\n'))
  end)
end)
