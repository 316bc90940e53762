local calls = require "support.calls"
local h = require "support.helpers"
local maps = require "occlua.base.maps"
local occ = require "occlua"

local compiling, on_gpu = h.with_compiler(it, pending), h.on_gpu(it, pending)

describe("the public API", function()
  it("has a sound call of every function to start from, and every one is in docs/api.md", function()
    local page = h.read(h.root .. "/docs/api.md")
    for prefix, functions in pairs { ["occ."] = occ, ["occ.report."] = occ.report } do
      for name, value in pairs(functions) do
        assert.equal(type(value) == "function", calls[prefix .. name] ~= nil, name)
      end
    end
    for name in pairs(calls) do
      assert.matches("`" .. name .. "[({]", page)
    end
  end)

  -- Each runs in a process of its own, which the sanitizers check for leaks as it ends.
  for _, name in ipairs(maps.keys(calls)) do
    local needs_gpu = name:find "^gpu:" or name:find "^[xk]:"
    local spec = needs_gpu and on_gpu or getmetatable(calls).compiling[name:match "^occ%.(.*)"] and compiling or it
    spec(("gives a result or an error of its own for nonsense to %s"):format(name), function()
      local out = h.output(("%s occlua %s %s"):format(needs_gpu and "" or "CUDA_VISIBLE_DEVICES=", h.quote(h.spec .. "/support/nonsense.lua"), name))
      assert.matches((name == "occ.gpus" or name == "occ.doctor") and "^0 refused\n$" or "^[1-9]%d* refused\n$", out)
    end)
  end
end)
