-- The built-in ways to search. None ends by itself before the space does; the budget ends it.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"

local strategies = {}

local STARTS, REACH = 8, 6

---@param search occlua.Search
function strategies.exhaustive(search)
  for point in search.space:points(function() search:pause() end) do
    search:submit(point)
  end
end

---@param search occlua.Search
function strategies.random(search)
  for point in function() return search:draw(1)[1] end do
    search:submit(point)
  end
end

---@param search occlua.Search
---@param points integer[]
---@return integer? point the best, once all are measured
local function best_of(search, points)
  search:measure(points)
  return lists.least(points, 1, function(point) return search.scores[point], point end)[1]
end

---Moves to the best value of one parameter after another, until none helps.
---@param search occlua.Search
---@param point integer
---@return integer point
local function descend(search, point)
  local axes, idle = search.random:shuffle(maps.keys(search.names)), 0
  for turn = 0, math.maxinteger do
    if idle >= #axes then
      break
    end
    local line = lists.filter(search:line_through(point, axes[turn % #axes + 1], REACH), function(other)
      return search.space:allows(other)
    end)
    local best = best_of(search, line)
    if best and search.scores[best] < search.scores[point] then
      point, idle = best, 0
    end
    idle = idle + 1
  end
  return point
end

---@param search occlua.Search
---@param point integer
---@return integer? point a new one that differs in up to three parameters
local function kick(search, point)
  for _ = 1, #search.names > 0 and 30 or 0 do
    local other = point
    for _ = 1, 3 do
      local line = search:line_through(other, search.random:integer(1, #search.names), REACH)
      other = #line > 0 and search.random:pick(line) or other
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
    local near = round % 3 ~= 1 and kick(search, best)
    local start = best_of(search, near and { near } or search:draw(STARTS))
    if not start then
      return
    end
    best = best_of(search, { descend(search, start), best })
  end
end

---@param search occlua.Search
function strategies.model(search)
  require("occlua.tune.surrogate")(search)
end

strategies.auto = strategies.model

return strategies
