-- What cuobjdump says of a binary, as the reference for occ.inspect.
local h = require "support.helpers"

local cuobjdump = { path = h.tool "cuobjdump" }

-- The set of "arch symbol registers static_smem stack", of kernels only.
function cuobjdump.kernels(path)
  local found, arch, symbol = {}, nil, nil
  for line in h.output(("%s --dump-resource-usage %s"):format(cuobjdump.path, h.quote(path))):gmatch "[^\n]+" do
    arch, symbol = line:match "^arch = (sm_%w+)" or arch, line:match "^ Function (.*):$" or symbol
    local registers, stack, smem = line:match "^  REG:(%d+) STACK:(%w+) SHARED:(%d+).*CONSTANT%[0%]"
    if registers then
      local reserved = tonumber(arch:match "%d+") >= 90 and tonumber(smem) >= 1024 and 1024 or 0
      found[table.concat({ arch, symbol, registers, tonumber(smem) - reserved, tonumber(stack) or "nil" }, " ")] = true
    end
  end
  return found
end

-- The first line that only one of the two has.
function cuobjdump.difference(t, path)
  local theirs, ours = cuobjdump.kernels(path), {}
  for row in t:rows() do
    local line = table.concat({ row.arch, row.symbol, row.registers, row.static_smem, tostring(row.stack) }, " ")
    ours[line] = true
    if not theirs[line] then
      return "only occlua has " .. line
    end
  end
  for line in pairs(theirs) do
    if not ours[line] then
      return "only cuobjdump has " .. line
    end
  end
end

return cuobjdump
