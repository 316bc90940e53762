-- The plan of pi_slices.cu.
local occ = require "occlua"

local C_TYPES, TOLERANCES = { f32 = "float", f64 = "double" }, { f32 = 1e-4, f64 = 1e-10 }

---@param p table
---@return table[]
local function steps(p)
  local function named(kernel) return ("%s<%s>"):format(kernel, C_TYPES[p.type]) end
  local count = p.variant == "shared" and 1 or p.grid * p.block
  local sums = occ.fill(p.type, count, -1)
  if p.variant == "shared" then
    return {
      { kernel = named "clear", grid = 1, block = 1, args = { sums } },
      { kernel = named "slice_total", dynamic_smem = 8 * p.block, args = { sums, p.size } },
    }
  end
  local list = { { kernel = named "slice_sums", args = { sums, p.size } } }
  while p.variant == "tree" and count > 1 do
    list[#list + 1] = { kernel = named "halve", grid = math.ceil(count // 2 / p.block), args = { sums, count } }
    count = (count + 1) // 2
  end
  return list
end

return {
  file = "pi_slices.cu",
  over = {
    variant = { "shared", "tree", "host" },
    type = { "f32", "f64" },
    size = { 21474836 },
    block = { 128, 256, 1024 },
    grid = { 256, 1024 },
  },
  sizes = { "size", "type" },
  steps = steps,
  finish = function(out, p) return out[1]:sum(1, p.variant == "host" and #out[1] or 1) end,
  check = function(_, p, total)
    return math.abs(total - math.pi - 1 / (12.0 * p.size * p.size)) <= TOLERANCES[p.type], ("got %.12f"):format(total)
  end,
  flops = function(p) return 6 * p.size end,
}
