local h = require "support.helpers"
local occ = require "occlua"

local CLEAN = "note,device,block,registers,Dynamic smem\nä,8.6,128,32,50176\nb,9.0,256,64,0\n"

local function utf16(text)
  return "\xff\xfe" .. text:gsub(utf8.charpattern, function(character) return ("<I2"):pack(utf8.codepoint(character)) end)
end

describe("a batch", function()
  it("keeps the input's columns, and appends the results", function()
    local out = h.output("occlua calc --batch in.csv", h.folder { ["in.csv"] = CLEAN })
    h.has(out, "note,device,block,registers,Dynamic smem,blocks_per_sm,", "\nä,8.6,128,32,50176,2,8,", "\nb,9.0,256,64,0,4,32,")
  end)

  it("names the columns that it didn't read, where one may be a missing input", function()
    local folder = h.folder { ["fr.csv"] = CLEAN:gsub("Dynamic smem", "mémoire"), ["in.csv"] = CLEAN }
    h.has(select(2, h.output("occlua calc --batch fr.csv", folder)), "not read: note, mémoire")
    assert.equal("", (select(2, h.output("occlua calc --batch in.csv", folder))))
  end)

  for form, text in pairs {
    ["semicolons and decimal commas"] = CLEAN:gsub(",", ";"):gsub("8%.6", "8,6"):gsub("9%.0", "9"),
    ["tabs in UTF-16"] = utf16((CLEAN:gsub(",", "\t"))),
    ["a BOM and CRLF"] = "\u{feff}" .. CLEAN:gsub("\n", "\r\n"),
    ["Windows-1252"] = CLEAN:gsub("ä", "\xe4"),
    ["a title and empty rows"] = "Kernels, March\n,,,,\n" .. CLEAN:gsub("\nb", "\n\n,,,,\nb"),
    ["grouped digits"] = CLEAN:gsub("50176", '"50,176"'),
    ["three decimals"] = CLEAN:gsub("128", "128.000"),
    ["sizes in KiB"] = CLEAN:gsub("smem", "smem (KiB)"):gsub("50176", "49"),
    ["sizes in Kbyte, and shapes in parentheses"] = CLEAN:gsub("smem", "smem [Kbyte/block]"):gsub("50176", "49"):gsub("128", '"(16, 8, 1)"'),
  } do
    it("reads " .. form, function()
      local t = occ.batch(h.file("in.csv", text))
      assert.same({ { "ä", "b" }, { 2, 4 }, { "8.6", "9.0" } }, { t:column "note", t:column "blocks_per_sm", t:column "device" })
    end)
  end

  it("takes what the file lacks from the flags, and reads standard input", function()
    assert.equal(4, h.json "printf 'block\\n256\\n' | occlua calc --batch - --device 9.0 --registers 64 --format json"[1].blocks_per_sm)
  end)

  it("names the row and column that it can't read, and prints no rows", function()
    local ran = h.shell("occlua calc --batch in.csv", h.folder { ["in.csv"] = CLEAN:gsub("64", "many") })
    assert.same({ 2, "" }, { ran.status, ran.out })
    h.has(ran.err, "in.csv: row 3, column 4 (registers)", '"many"')
    h.refuses("row 2, column 2 (device): unknown device 'h10'", occ.batch, h.file("in.csv", (CLEAN:gsub("8%.6", "h10"))))
    h.refuses("save the column in bytes", occ.batch, h.file("in.csv", "cc,block,smem (Kbyte)\n8.6,32,32.77\n"))
    h.refuses("no column is called block", occ.batch, h.file("in.csv", "device\n8.6\n"))
  end)
end)
