-- Divides a space: into shards, and into one search for each problem size.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local random = require "occlua.base.random"
local space = require "occlua.plan.space"

local shares = {}

local MOST_LISTED = 1 << 21

---@param whole occlua.Space
---@param changes table
---@return occlua.Space
local function with(whole, changes) return setmetatable(maps.merge(whole, changes), getmetatable(whole)) end

---@param whole occlua.Space
---@param members integer[]
---@return occlua.Space
local function listing(whole, members)
  local listed = with(whole, { members = members, member = {} })
  listed.where = nil
  for _, point in ipairs(members) do
    listed.member[point] = true
  end
  return listed
end

---@param whole occlua.Space
---@return occlua.Space the same, with its members listed if it is small enough
function shares.listed(whole)
  if not whole.members and whole.size > MOST_LISTED or whole.members and not whole.where then
    return whole
  end
  local members = {}
  for point in whole:points() do
    members[#members + 1] = point
  end
  return listing(whole, members)
end

---A listed space is dealt out in rounds, each from another start, so that the shards differ by one at
---most and none gets all of one value. A larger one goes by a hash.
---@param whole occlua.Space
---@param index integer counted from 1
---@param count integer
---@return occlua.Space
function shares.shard(whole, index, count)
  if whole.members then
    local members = {}
    for round = 0, (#whole.members - 1) // count do
      members[#members + 1] = whole.members[round * count + (index + (random.scramble(round) >> 1)) % count + 1]
    end
    return listing(whole, members)
  end
  local owner = shares.owners(whole, count)
  return with(whole, {
    where = function(p)
      return owner(whole:point_of(p) --[[@as integer]]) == index and (not whole.where or whole.where(p))
    end,
  })
end

---@param whole occlua.Space
---@param count integer
---@return fun(point: integer): integer? index of the shard that it falls to
function shares.owners(whole, count)
  if not whole.members then
    return function(point) return (random.scramble(point) >> 1) % count + 1 end
  end
  local owners = {}
  for index = 1, count do
    for _, point in ipairs(shares.shard(whole, index, count).members) do
      owners[point] = index
    end
  end
  return function(point) return owners[point] end
end

---@param whole occlua.Space
---@return string? key of a listed space's members, which decide how it is dealt
function shares.key(whole)
  local mixed = 0
  for _, point in ipairs(whole.members or {}) do
    mixed = random.scramble(mixed + point + 1)
  end
  return whole.members and ("%d:%016x"):format(#whole.members, mixed)
end

---@param whole occlua.Space
---@param sizes string[]
---@return occlua.Space[] parts one for each problem size
function shares.by_size(whole, sizes)
  if #sizes == 0 then
    return { whole }
  end
  local over, parts, axes = {}, {}, lists.positions(whole.names)
  for _, name in ipairs(sizes) do
    over[name] = whole.lists[axes[name]]
  end
  local problems = space.new(over)
  for point in problems:points() do
    local size = problems:at(point)
    local part = with(
      whole,
      {
        where = function(p)
          return problems:point_of(p) == problems:point_of(size) and (not whole.where or whole.where(p))
        end,
      }
    )
    part = whole.members and shares.listed(part) or part
    parts[#parts + 1] = not (part.members and #part.members == 0) and part or nil
  end
  return parts
end

return shares
