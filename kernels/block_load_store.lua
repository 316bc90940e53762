-- The plan of block_load_store.cu.
local occ = require "occlua"

local SIZES = { int = 4, char = 1, long = 8, long2 = 16, double2 = 16, Mixed = 16, Large = 40 }
local SUFFIXES = { timesliced = "WARP_TRANSPOSE_TIMESLICED" }
local UNTOUCHED, CHECKED_TILES, MOST_READ = 0xa5, 3, 200

local over = {
  algorithm = { "transpose", "direct", "vectorize", "warp_transpose", "timesliced" },
  block = { 128, 15, 32, 72, 96 },
  items = { 11, 1, 3, 4 },
  type = { "int", "char", "long", "long2", "double2", "Mixed", "Large" },
  access = { "pointer", "cache_modified", "discarding" },
  tile = { "full", "guarded" },
  size = { 1 << 29 }, -- bytes; a tile or a few get a checksum too
  grid = { 1 << 16 },
  together = { false }, -- compiles every algorithm, block and count of items at once
}

---@param p table
---@return boolean
local function is_possible(p)
  return p.block % 32 == 0 or p.algorithm ~= "warp_transpose" and p.algorithm ~= "timesliced"
end

---@param p table
---@return integer bytes of static shared memory, but for padding
local function scratch_of(p)
  local threads = p.algorithm == "timesliced" and 32 or p.algorithm:find "transpose" and p.block or 0
  return threads * p.items * SIZES[p.type]
end

---@param p table
---@return string
local function kernel(p)
  local algorithm = SUFFIXES[p.algorithm] or p.algorithm:upper()
  return ("copy_tiles<%s, %d, %d, cub::BLOCK_LOAD_%s, cub::BLOCK_STORE_%s, %s>"):format(
    p.type,
    p.block,
    p.items,
    algorithm,
    algorithm,
    p.access:upper()
  )
end

---@param p table
---@return integer tiles
---@return integer valid items of each
---@return integer bytes of each
local function layout(p)
  local items = p.block * p.items
  local bytes = items * SIZES[p.type]
  return math.max(CHECKED_TILES, p.size // bytes), p.tile == "full" and items or items * 4 // 5, bytes
end

local companions = {}

---@param p table
---@return string[]
local function compile_with(p)
  local names = companions[p.type .. p.access] or {}
  companions[p.type .. p.access] = names
  for _, algorithm in ipairs(p.together and #names == 0 and over.algorithm or {}) do
    for _, block in ipairs(over.block) do
      for _, items in ipairs(over.items) do
        local other = { algorithm = algorithm, block = block, items = items, type = p.type, access = p.access }
        names[#names + 1] = is_possible(other) and scratch_of(other) <= 48 * 1024 and kernel(other) or nil
      end
    end
  end
  return p.together and names or {}
end

---Of a long buffer, it reads tiles at even steps from the first to the last.
---@param out table
---@param p table
---@return boolean
---@return string?
local function check(out, p)
  local tiles, valid, bytes = layout(p)
  local size, checksum = SIZES[p.type], 0
  local samples = math.min(tiles, MOST_READ)
  for sample = 0, samples - 1 do
    local tile = sample * (tiles - 1) // (samples - 1)
    local sent, copied = out[2]:bytes(tile * bytes + 1, bytes), p.access == "discarding" and 0 or valid * size
    local extent = tile == tiles - 1 and 2 * bytes or bytes
    if
      out[1]:bytes(tile * bytes + 1, extent) ~= sent:sub(1, copied) .. string.char(UNTOUCHED):rep(extent - copied)
    then
      return false, ("tile %d differs, or was written past its valid items"):format(tile)
    end
    for place = 1, valid do
      checksum = checksum + place * sent:byte((place - 1) * size + 1)
    end
  end
  return not out[5] or out[5][1] == checksum % (1 << 32), "the threads held the wrong items"
end

return {
  file = "block_load_store.cu",
  kernel = kernel,
  compile_with = compile_with,
  over = over,
  where = is_possible,
  sizes = { "size", "type", "tile", "access" },
  needs = function(p) return { static_smem = scratch_of(p) } end,
  args = function(p)
    local tiles, valid, bytes = layout(p)
    local out, sent = occ.fill("u8", (tiles + 1) * bytes, UNTOUCHED), occ.random("u8", tiles * bytes)
    return { out, sent, tiles, valid, tiles == CHECKED_TILES and occ.zeros("u32", 1) or occ.null }
  end,
  check = check,
  bytes = function(p)
    local tiles, valid = layout(p)
    return p.access ~= "discarding" and 2 * tiles * valid * SIZES[p.type] or nil
  end,
}
