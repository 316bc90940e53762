-- The built-in ways to search. None ends by itself before the space does; the budget ends it.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local surrogate = require "occlua.tune.surrogate"

local strategies = {}

local STARTS = 8 -- random points, of which a descent starts at the best
local REACH = 6 -- how far along a parameter's values one step looks
local JUMP_TRIES, JUMP_STEPS = 30, 3

---@param search occlua.Search
function strategies.exhaustive(search)
  for point in search.space:points(function() search:pause() end) do
    search:submit(point)
  end
end

---@param search occlua.Search
function strategies.random(search)
  local point = search:draw(1)[1]
  while point do
    search:submit(point)
    point = search:draw(1)[1]
  end
end

---@param search occlua.Search
---@param points integer[]
---@return integer? point the best, once all are measured
local function best_of(search, points)
  search:measure(points)
  return lists.least(points, 1, function(point) return search.scores[point], point end)[1]
end

---Moves to the best value of one parameter after another, until none helps. Where one parameter's values are too few to
---keep the compilers busy, those of the next are tried with them.
---@param search occlua.Search
---@param point integer
---@return integer point
local function descend(search, point)
  local axes = search.random:shuffle(maps.keys(search.names))
  local turn, turns_without_gain = 0, 0
  while turns_without_gain < #axes do
    local others, turns = {}, 0
    repeat
      local line = search:line_through(point, axes[(turn + turns) % #axes + 1], REACH)
      lists.append(others, lists.filter(line, function(other) return search.space:allows(other) end))
      turns = turns + 1
      local new_count = #lists.filter(others, function(other) return search.scores[other] == nil end)
    until search.width == 1 or new_count >= search.width or turns == #axes
    turn = turn + turns

    local best = best_of(search, others)
    if best and search.scores[best] < search.scores[point] then
      point = best
      turns_without_gain = turns == 1 and 1 or 0 -- with one parameter, its best value is now known
    else
      turns_without_gain = turns_without_gain + turns
    end
  end
  return point
end

---@param search occlua.Search
---@param point integer
---@return integer? point a new one that differs in up to three parameters
local function jump_from(search, point)
  if #search.names == 0 then
    return nil
  end
  for _ = 1, JUMP_TRIES do
    local other = point
    for _ = 1, JUMP_STEPS do
      local line = search:line_through(other, search.random:integer(1, #search.names), REACH)
      if #line > 0 then
        other = search.random:pick(line)
      end
    end
    if search:is_new(other) then
      return other
    end
  end
end

---Descends from the best of a few random points, and then from near the best so far and from afar in turn.
---@param search occlua.Search
strategies["local"] = function(search)
  local best
  for round = 1, math.maxinteger do
    local starts = {}
    if round % 3 ~= 1 then
      for _ = 1, search.width do
        starts[#starts + 1] = jump_from(search, best)
      end
    end
    if #starts == 0 then
      starts = search:draw(math.max(STARTS, search.width))
    end
    local start = best_of(search, starts)
    if not start then
      return
    end
    best = best_of(search, { descend(search, start), best })
  end
end

strategies.model = surrogate.search

strategies.auto = strategies.model

return strategies
