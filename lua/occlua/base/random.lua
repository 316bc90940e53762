-- Seeded random numbers that leave the user's math.random alone (SplitMix64).
-- A search repeats from its seed in every release, so the numbers must never change.
local random = {}

---@class occlua.Random
---@field private state integer
local Random = {}
Random.__index = Random

---@param seed integer
---@return occlua.Random
function random.new(seed)
  return setmetatable({ state = seed }, Random)
end

---@param x integer
---@return integer bits that look unrelated for neighbouring inputs
function random.scramble(x)
  x = (x ~ (x >> 30)) * 0xbf58476d1ce4e5b9
  x = (x ~ (x >> 27)) * 0x94d049bb133111eb
  return x ~ (x >> 31)
end

---@param least integer
---@param most integer
---@return integer
function Random:integer(least, most)
  self.state = self.state + 0x9e3779b97f4a7c15
  return least + (random.scramble(self.state) >> 1) % (most - least + 1)
end

---@return number in [0, 1)
function Random:fraction()
  return self:integer(0, (1 << 53) - 1) / 2 ^ 53
end

---@generic T
---@param list T[]
---@return T
function Random:pick(list)
  return list[self:integer(1, #list)]
end

---A random order of 0 to size - 1 that takes no memory: a Feistel network, run again on what falls outside.
---@param size integer
---@return fun(index: integer): integer
function Random:permutation(size)
  local key = self:integer(0, 1 << 60)
  local half_bits = 1
  while half_bits < 31 and (1 << (2 * half_bits)) < size do
    half_bits = half_bits + 1
  end
  local mask = (1 << half_bits) - 1
  local scramble = random.scramble
  return function(index)
    repeat
      local left, right = index >> half_bits, index & mask
      for round = 1, 4 do
        local noise = scramble(key + (right << 3) + round) & mask
        left, right = right, left ~ noise
      end
      index = (left << half_bits) | right
    until index < size
    return index
  end
end

---@generic T
---@param list T[]
---@return T[] list the same table, in a new order
function Random:shuffle(list)
  for i = #list, 2, -1 do
    local other = self:integer(1, i)
    list[i], list[other] = list[other], list[i]
  end
  return list
end

return random
