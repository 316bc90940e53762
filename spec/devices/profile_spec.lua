local h = require "support.helpers"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local profile = require "occlua.devices.profile"

local BIG = 'return { name = "big", base = "8.6", registers_per_sm = 2 * 65536 }'
local CALC = "occlua calc --block 256 --registers 128 --format json "

describe("a profile", function()
  it("comes from a path, from --profile, or from OCCLUA_PROFILES", function()
    local folder = h.folder { ["p/big.lua"] = BIG, ["s.lua"] = 'print(require("occlua").device("big").registers_per_sm)' }
    assert.equal(4, h.json(CALC .. "--device p/big.lua", folder).blocks_per_sm)
    assert.equal(4, h.json(CALC .. "--profile p/big.lua --device big", folder).blocks_per_sm)
    assert.equal(4, h.json("OCCLUA_PROFILES=p " .. CALC .. "--device big", folder).blocks_per_sm)
    assert.equal("131072\n", (h.output("occlua --profile p/big.lua s.lua", folder)))
  end)

  it("may be JSON as Windows saves it, and list devices that build on each other", function()
    local loaded = occ.profile(h.file("p.json",
      '\u{feff}[{"name": "second", "base": "first", "sm_count": 3},\r\n {"name": "first", "base": 8.6, "smem_per_sm": "64K"}]'))
    assert.same({ 65536, 3 }, { loaded[1].smem_per_sm, loaded[1].sm_count })
  end)

  it("is exported whole, for every device", function()
    for _, device in ipairs(lists.concat(occ.devices "capability", { occ.device "h100" })) do
      for _, format in ipairs { "lua", "json" } do
        local text = profile.write(device, format):gsub('(name"?[ =:]+")[^"]*', "%1copy")
        assert.same(maps.merge(device, { name = "copy" }), maps.copy(occ.device(h.file("p." .. format, text))))
      end
    end
  end)

  it("is exported by the command line, for a capability too", function()
    local folder = h.folder()
    h.output("occlua devices h100 --export >a.lua && occlua devices 8.6 -o b.json", folder)
    assert.equal(124, h.json("occlua calc --device a.lua --block 160 --cluster 8 --format json", folder).active_clusters)
    assert.equal(2, h.json(CALC .. "--device b.json", folder).blocks_per_sm)
  end)

  it("is refused with its file and field named", function()
    for text, words in pairs {
      ['return { base = "8.6", sm_cuont = 3 }'] = "p.lua: unknown key 'sm_cuont'; did you mean 'sm_count'",
      ['return { base = "8.6", warp_size = 0 }'] = "p.lua: warp_size: expected",
      ['return { base = "9.0", sm_count = 4, sm_groups = { 3 } }'] = "sm_groups add up to 3",
      ['return {\n{ name = "a", base = "b" }, { name = "b", base = "a" } }'] = "its own base",
      ["return {\n  x = ,"] = "p.lua:2:",
      ["return 3"] = "p.lua: a profile returns a device",
    } do
      h.refuses(words, occ.device, h.file("p.lua", text))
    end
    h.refuses("p.json:2:", occ.device, h.file("p.json", '{"base": "8.6",\n}'))
  end)

  it("can't reach the system, or take all the time or memory", function()
    local marker = h.folder() .. "/reached"
    for _, text in ipairs {
      ("os.execute('touch %s')"):format(marker), ("io.open(%q, 'w')"):format(marker), "require 'os'", "load 'x = 1'()",
      "pcall(error)", "setmetatable({}, {})", "return ('a'):rep(30):find(('a*'):rep(30) .. 'b')", "while true do end",
      "local s = 'x' while true do s = s .. s end", "local t = {} t.t = t return t", "local function f() return 1 + f() end f()",
      string.dump(load "return { base = '8.6' }"),
    } do
      local source = text
      if not text:find "return" then
        source = text .. " return { base = '8.6' }"
      end
      h.refuses("p.lua", occ.device, h.file("p.lua", source))
    end
    assert.is_false(h.exists(marker))
  end)
end)
