-- Plans and recorded rows for the specs of this folder.
local fixtures = {}

-- A distinct time for each configuration, with the least at A=7 B=3.
function fixtures.time_of(a, b) return 10 + (a - 7) ^ 2 + (b - 3) ^ 2 + a / 64 + b / 4096 end

-- 10 values of A by so many of B, of which those with A = B fail.
function fixtures.recording(columns)
  local lines = { "A,B,status,time_us" }
  for a = 1, 10 do
    for b = 1, columns or 5 do
      lines[#lines + 1] = a == b and ("%d,%d,crashed,"):format(a, b)
        or ("%d,%d,ok,%.17g"):format(a, b, fixtures.time_of(a, b))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

fixtures.KERNEL = [[
#include "scale.h"
__global__ void fill(float *x) {
  __shared__ float tile[TILE];
  tile[threadIdx.x % TILE] = SCALE;
  __syncthreads();
  x[threadIdx.x] = tile[(threadIdx.x + 1) % TILE];
}
]]

-- The rows' configurations, as "A=1 B=2".
function fixtures.names(t)
  local names = {}
  for row in t:rows() do
    names[#names + 1] = ("A=%d B=%d"):format(row.A, row.B)
  end
  return names
end

-- A list of rows without the cells that say how they were come by.
function fixtures.measured(rows)
  local kept = {}
  for i = 1, #rows do
    kept[i] = {}
    for name, cell in pairs(rows[i]) do
      kept[i][name] = cell
    end
    kept[i].reused, kept[i].elapsed_s = nil, nil
  end
  return kept
end

-- The same for a store, in the order of these parameters.
function fixtures.stored(path, first, second)
  local rows = fixtures.measured(require("occlua").load(path))
  for _, row in ipairs(rows) do
    row.evaluation = nil
  end
  table.sort(rows, function(a, b) return a[first] < b[first] or a[first] == b[first] and a[second] < b[second] end)
  return rows
end

return fixtures
