local h = require "support.helpers"
local requests = require "occlua.compile.request"
local sources = require "occlua.compile.sources"

describe("a run's reader of sources", function()
  local folder = h.folder {
    ["k.cu"] = "#include <size.h>",
    ["a/size.h"] = "#define SIZE 1",
    ["b/size.h"] = "#define SIZE 2",
  }
  local a, b = folder .. "/a", folder .. "/b"

  local function request(flags) return requests.new({ file = folder .. "/k.cu", flags = flags }, { "." }, "sm_90") end

  it("reads once for all flags that find the same headers", function()
    local read = sources.reader()
    local first = read(request { "-I" .. a })
    assert.equal(first, read(request { "-I" .. a, "--use_fast_math" }))
    assert.equal(first, read(request { "-Xptxas", "-O1", "-I", a }))
    assert.equal(first, read(request { "-DN=3", "--include-path=" .. a }))
  end)

  it("reads again for other folders, another order of them, or a file that is included first", function()
    local read = sources.reader()
    local cases = {
      { flags = {}, headers = {} },
      { flags = { "-I" .. a }, headers = { a } },
      { flags = { "-isystem", b }, headers = { b } },
      { flags = { "-I" .. a, "-I" .. b }, headers = { a } },
      { flags = { "-I" .. b, "-I" .. a }, headers = { b } },
      { flags = { "-I" .. a, "-include", b .. "/size.h" }, headers = { a, b } },
    }
    for _, case in ipairs(cases) do
      local expected = { [folder .. "/k.cu"] = "#include <size.h>" }
      for _, parent in ipairs(case.headers) do
        expected[parent .. "/size.h"] = h.read(parent .. "/size.h")
      end
      assert.same(expected, read(request(case.flags)).texts)
    end
  end)
end)
