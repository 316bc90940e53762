-- Plans of the kernels in kernels.cu.
local maps = require "occlua.base.maps"
local stand_in = require "support.stand_in"

local plans = {}

-- Its kernel takes `us` microseconds.
function plans.waiting(occ, over, changes)
  return maps.merge({
    file = stand_in.kernels(),
    kernel = "wait",
    over = over,
    launch = { grid = 1, block = 1 },
    args = function(p) return { occ.zeros("i32", 1), p.us } end,
    check = { expected = { occ.fill("i32", 1, 1) } },
  }, changes)
end

-- The same as the text of a file. `keys` are more of its keys, with `over` among them.
function plans.waiting_file(keys)
  return ([[
    local occ = require "occlua"
    return { file = %q, kernel = "wait", launch = { grid = 1, block = 1 }, check = { expected = { occ.fill("i32", 1, 1) } },
      args = function(p) return { occ.zeros("i32", 1), p.us } end, %s }]]):format(stand_in.kernels(), keys)
end

return plans
