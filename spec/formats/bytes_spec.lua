-- From bytes to text. The inputs and the expected values come from the programs iconv and gzip, and from Python.
local files = require "occlua.base.files"
local h = require "support.helpers"
local occ = require "occlua"

local function piped(command, bytes) return (h.output(("%s <%s"):format(command, h.quote(h.file("in", bytes))))) end

local function text_of(bytes) return files.read_text(h.file("in", bytes)) end

describe("a text file", function()
  -- Long enough to be converted in several pieces, whose ends fall inside characters.
  local TEXT = ("name,note\r\nk,é € 漢 😀\r\n"):rep(9001)

  for _, encoding in ipairs { "UTF-16LE", "UTF-16BE" } do
    local function encoded(text) return piped("iconv -f UTF-8 -t " .. encoding, text) end
    local function unit(code) return (encoding == "UTF-16LE" and "<I2" or ">I2"):pack(code) end

    it("is read from " .. encoding .. ", with no mark, one, or one for each part that was joined", function()
      assert.equal(TEXT, text_of(encoded(TEXT)))
      assert.equal(TEXT, text_of(encoded("\u{feff}" .. TEXT)))
      assert.equal(TEXT .. TEXT, text_of(encoded("\u{feff}" .. TEXT):rep(2)))
    end)

    it("has U+FFFD for each half of a pair, and loses an odd last byte, in " .. encoding, function()
      local start, high, low = encoded "\u{feff}a", unit(0xd83d), unit(0xde00)
      assert.equal("a\u{fffd}b", text_of(start .. high .. encoded "b"))
      assert.equal("a\u{fffd}\u{fffd}", text_of(start .. low .. high))
      assert.equal("a\u{fffd}😀", text_of(start .. high .. high .. low))
      assert.equal("a", text_of(start .. "x"))
      assert.equal("a\u{fffd}", text_of(start .. high .. "x"))
    end)
  end

  it("is read from Windows-1252, whose five undefined bytes are their own code points", function()
    local UNDEFINED = "\x81\x8d\x8f\x90\x9d"
    local defined = ""
    for byte = 0x80, 0xff do
      defined = defined .. string.char(byte)
    end
    defined = defined:gsub("[" .. UNDEFINED .. "]", ""):rep(1000)
    assert.equal(piped("iconv -f WINDOWS-1252 -t UTF-8", defined), text_of(defined))
    assert.equal("€\u{81}\u{8d}\u{8f}\u{90}\u{9d}é", text_of("\x80" .. UNDEFINED .. "\xe9"))
  end)

  it("is refused where glibc lacks its converter, unless it is UTF-8", function()
    local folder = h.folder {
      ["gconv-modules"] = "module CP1252// INTERNAL MISSING 1\nmodule UTF-16LE// INTERNAL MISSING 1\n",
      ["WINDOWS-1252"] = "block,note\n32,\xe9\n",
      ["UTF-16LE"] = piped("iconv -f UTF-8 -t UTF-16LE", "block\n32\n"),
      ["UTF-8"] = "block,note\n32,é\n",
    }
    local BATCH = "GCONV_PATH=$PWD occlua calc --device 8.6 --batch "
    for _, name in ipairs { "WINDOWS-1252", "UTF-16LE" } do
      local ran = h.shell(BATCH .. name, folder)
      assert.same({ 1, "" }, { ran.status, ran.out })
      h.has(ran.err, ("can't read %s: it needs glibc's converter for %s"):format(name, name), "save it as UTF-8")
    end
    h.has(h.shell("GCONV_PATH=$PWD occlua inspect UTF-16LE", folder).err, "it needs glibc's converter for UTF-16LE")
    local as_json = [[GCONV_PATH=$PWD occlua -e 'print(require("occlua").table { { name = "\xe9" } }:format "json")']]
    h.has(h.shell(as_json, folder).err, "written as JSON: it needs glibc's converter for WINDOWS-1252")
    h.has(h.output(BATCH .. "UTF-8", folder), "32,é,")
  end)
end)

describe("a gzip file", function()
  local function packed(text) return piped("gzip -c", text) end
  local function column_of(bytes) return occ.load(h.file("t.gz", bytes)):column "n" end

  it("is read whole, whatever its length", function()
    local numbers = h.output "seq 200000"
    assert.equal(numbers, files.read_unpacked(h.file("t.gz", packed(numbers))))
  end)

  it("may have several members, and zeros after them", function()
    assert.same({ 1, 2 }, column_of(packed "n\n1\n" .. packed "" .. packed "2\n"))
    assert.same({ 1 }, column_of(packed "n\n1\n" .. "\0"))
    assert.same({ 1 }, column_of(packed "n\n1\n" .. ("\0"):rep(512)))
  end)

  it("is read from standard input, and with no gzip program", function()
    local line = [[PATH= %s -e 'print(require("occlua").load("-")[1].n)']]
    assert.equal("7\n", piped(line:format(h.quote(h.program)), packed "n\n7\n"))
  end)

  it("is refused where the gzip program finds fault with it", function()
    local whole = packed "n\n1\n"
    local damaged = {
      [whole .. "2\n3\n"] = "trailing garbage",
      [whole .. "\0\0" .. whole] = "trailing garbage",
      [whole .. whole:sub(1, 12)] = "unexpected end of file",
      [whole:sub(1, -9) .. "\0\0\0\0" .. whole:sub(-4)] = "invalid compressed data",
    }
    for length = 2, #whole - 1 do
      damaged[whole:sub(1, length)] = "unexpected end of file"
    end
    for bytes, words in pairs(damaged) do
      local path = h.file("t.gz", bytes)
      assert.is_not.equal(0, h.shell("gzip -t " .. h.quote(path)).status)
      h.refuses(("can't unpack %s: %s"):format(path, words), occ.load, path)
    end
  end)
end)

describe("CRC-32", function()
  it("is that of Python's zlib.crc32", function()
    local crc32 = require("occlua.native.zlib").crc32
    assert.same({ 0, 0xcbf43926, 0xae426082, 0x33ff8ec2 }, { crc32 "", crc32 "123456789", crc32 "IEND", crc32(("\0\255"):rep(50000)) })
  end)
end)
