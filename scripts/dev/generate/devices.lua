-- The compute capabilities as C, for libocclua.a.
local files = require "occlua.base.files"
local occ = require "occlua"
local tables = require "occlua.base.tables"

---@return string source
return function()
  local fields = files.read "src/occupancy/occupancy.h":match "([^{]*occ_dims max_block.-)}":gsub("/%*.-%*/", "")
  local entries = tables.map(occ.devices "capability", function(device)
    local members = { ("    .carveout_count = %d,\n"):format(#device.carveouts) }
    for name in fields:gmatch "([%l_]+)[,;[]" do
      local value = device[name]
      value = type(value) == "table" and #value > 0 and "{" .. table.concat(value, ", ") .. "}"
        or type(value) ~= "table" and value
      members[#members + 1] = value and ("    .%s = %s,\n"):format(name, value) or nil
    end
    return ("  {%s, {\n%s  }},\n"):format(device.cc:gsub("%.", ", "), table.concat(members))
  end)
  return ([[
#include "occupancy/occupancy.h"

static const struct { int major, minor; occ_device device; } known[] = {
%s};

const occ_device *occ_capability(int major, int minor) {
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].major == major && known[i].minor == minor)
      return &known[i].device;
  return NULL;
}
]]):format(table.concat(entries))
end
