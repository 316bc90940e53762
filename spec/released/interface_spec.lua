-- interface-1.txt is what interface.lua printed under the first release. Later ones may only add to it.
local h = require "support.helpers"
local stand_in = require "support.stand_in"

local compiling = h.with_compiler(it, pending)

local function lines_of(text)
  local lines = {}
  for line in text:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  return lines
end

-- Those of `columns` that are also among `wanted`, in their own order.
local function only(columns, wanted)
  local kept = {}
  for name in columns:gmatch "[^,]+" do
    if ("," .. wanted .. ","):find("," .. name .. ",", 1, true) then
      kept[#kept + 1] = name
    end
  end
  return table.concat(kept, ",")
end

describe("the released interface", function()
  compiling("keeps its functions, methods, keys, flags and fields, and its columns in their order", function()
    local script = ("occlua %s %s"):format(h.quote(h.spec .. "/released/interface.lua"), h.quote(h.root .. "/docs/api.md"))
    local today = "\n" .. h.output(stand_in.shell() .. script)
    local released = lines_of(h.read(h.spec .. "/data/released/interface-1.txt"))
    assert.is_true(#released > 400)
    for _, line in ipairs(released) do
      local table_name, columns = line:match "^(columns of %S+) (.*)"
      if columns then
        assert.equal(columns, only(today:match("\n" .. table_name .. " ([^\n]*)"), columns))
      else
        h.has(today, "\n" .. line .. "\n")
      end
    end
  end)
end)
