-- The plan of reduce.cu.
local occ = require "occlua"

local STEP = 1103515245 -- element i is i times this, wrapped: varied, and with a closed form for the sum
local C_TYPES = { i32 = "int", i64 = "long long" }

---@param p table
---@return boolean
local function is_array(p) return p.variant == "textbook" or p.variant == "tuned" end

---@param count integer
---@param dims integer
---@return occlua.Shape the squarest with that many
local function shape(count, dims)
  local rows = dims == 2 and math.floor(math.sqrt(count)) or 1
  while count % rows ~= 0 do
    rows = rows - 1
  end
  return { count // rows, rows }
end

---@param p table
---@return string[] the kernel that clears the result, and the one that reduces
local function kernels(p)
  local protocol = ("protocol<%s, %s, %s>"):format(C_TYPES[p.type], p.op == "max", p.by == "lock")
  return { ("clear<%s>"):format(C_TYPES[p.type]), is_array(p) and "sum_" .. p.variant or protocol }
end

---@param p table
---@return integer
local function expected(p)
  local n = is_array(p) and p.size or p.grid * p.block
  local indices = n % 2 == 0 and n // 2 * (n - 1) or (n - 1) // 2 * n
  local exact = is_array(p) and STEP * indices
    or p.variant == "ones" and (p.op == "max" and 1 or n)
    or (p.op == "max" and n - 1 or indices)
  return p.type == "i32" and (exact + (1 << 31)) % (1 << 32) - (1 << 31) or exact
end

return {
  file = "reduce.cu",
  over = {
    variant = { "tuned", "textbook", "ones", "index" },
    type = { "i32", "i64" },
    op = { "sum", "max" },
    by = { "atomic", "lock" },
    dims = { 1, 2 },
    size = { 1 << 26 },
    block = { 256, 512, 1024 },
    grid = { 256, 1024 },
  },
  where = function(p)
    return not is_array(p) or p.type == "i32" and p.op == "sum" and p.by == "atomic" and p.dims == 1
  end,
  sizes = { "size" },
  steps = function(p)
    local total, names = occ.fill(p.type, 1, -1), kernels(p)
    local launch = { grid = shape(p.grid, p.dims), block = shape(p.block, p.dims), dynamic_smem = 8 * p.block }
    local args = { total, occ.zeros("i32", 1), p.variant == "index" }
    if is_array(p) then
      args = { total, occ.iota("i32", p.size, 0, STEP), p.size }
    end
    if p.variant == "tuned" then
      local gpu = occ.gpu_like()
      args[4], args[5] = gpu and math.floor(gpu.l2_mib * 2 ^ 20 / 4 * 0.4) or p.size, occ.zeros("u64", 1)
      return { { kernel = names[2], grid = p.grid, block = p.block, args = args } }
    end
    return {
      { kernel = names[1], grid = 1, block = 1, args = { total } },
      { kernel = names[2], launch = function() return launch end, args = args },
    }
  end,
  finish = function(out) return out[1][1] end,
  check = function(_, p, total) return total == expected(p), ("got %d, expected %d"):format(total, expected(p)) end,
  bytes = function(p) return is_array(p) and 4 * p.size or nil end,
  flops = function(p) return not is_array(p) and p.grid * p.block or nil end,
}
