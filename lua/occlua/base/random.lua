-- Seeded random numbers that leave the user's math.random alone (SplitMix64).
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
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  return x ~ x >> 31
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
  local half, key = 1, self:integer(0, 1 << 60)
  while half < 31 and 1 << 2 * half < size do
    half = half + 1
  end
  local mask, scramble = (1 << half) - 1, random.scramble
  return function(index)
    repeat
      local left, right = index >> half, index & mask
      for round = 1, 4 do
        left, right = right, left ~ scramble(key + (right << 3) + round) & mask
      end
      index = left << half | right
    until index < size
    return index
  end
end

---@generic T
---@param list T[]
---@return T[] list in a new order
function Random:shuffle(list)
  for i = #list, 2, -1 do
    local other = self:integer(1, i)
    list[i], list[other] = list[other], list[i]
  end
  return list
end

return random
