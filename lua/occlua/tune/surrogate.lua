-- The model-based search: a Gaussian process learns which parameters matter, and picks the
-- configurations that are expected to improve most on the best.
local lists = require "occlua.base.lists"
local native = require "occlua.native.model"
local tables = require "occlua.base.tables"

local FIRST_POINTS, MOST_FITTED, MOST_FEATURES = 20, 300, 180
local RANDOM_CANDIDATES, NEAR_CANDIDATES, PARENTS, REACH = 400, 600, 10, 16

---Each parameter is seen as a choice, as a place in its order, and as a power of two or not, since
---a GPU often cares about that.
---@param within occlua.Space
---@return number[][] features each its stride, and then its number for every value
local function features_of(within)
  local choices, orders, powers = {}, {}, {}
  for axis, list in ipairs(within.lists) do
    local stride, sorted, kinds =
      within.strides[axis], lists.filter(list, function(value) return math.type(value) end), {}
    local choice, order, power = { stride }, { stride }, { stride }
    table.sort(sorted)
    local ranks = lists.positions(sorted)
    for i, value in ipairs(list) do
      choice[i + 1], order[i + 1] = i, (ranks[value] or i) / math.max(#list - 1, 1)
      power[i + 1] = math.type(value) == "integer" and value & value - 1 == 0 and 1 or 0
      kinds[power[i + 1]] = true
    end
    choices[#choices + 1] = #list > 1 and choice or nil
    orders[#orders + 1] = #list > 2 and #sorted == #list and order or nil
    powers[#powers + 1] = #list > 3 and kinds[0] and kinds[1] and power or nil
  end
  return table.move(lists.concat(choices, orders, powers), 1, MOST_FEATURES, 1, {})
end

---Only the order of scores counts, spread so that the best differ most. A failure ranks last.
---@param search occlua.Search
---@param ranked integer[] points, the best first
---@return number[]
local function targets_of(search, ranked)
  local targets, first = {}, 1
  for i, point in ipairs(ranked) do
    if i == #ranked or search.scores[ranked[i + 1]] ~= search.scores[point] then
      for tied = first, i do
        targets[tied] = math.log((first + i) / 2 / #ranked + 0.1)
      end
      first = i + 1
    end
  end
  return targets
end

---@param search occlua.Search
---@param ranked integer[]
---@param pool integer[] random points that are kept from round to round
---@return integer[] points that are new: all the neighbours of the best few, mixtures of good ones, and random ones
local function candidates_of(search, ranked, pool)
  local within, draw, points, offered = search.space, search.random, {}, {}
  local function offer(point)
    points[#points + 1] = not offered[point] and search:is_new(point) and point or nil
    offered[point] = true
  end
  for i = 1, math.min(PARENTS, #ranked) do
    for axis = 1, #within.names do
      tables.map(search:line_through(ranked[i], axis, REACH), offer)
    end
  end
  for _ = 1, NEAR_CANDIDATES do
    local point = ranked[1 + math.floor(draw:fraction() ^ 2 * math.min(#ranked, 2 * PARENTS))]
    for _ = 1, draw:integer(2, 3) do
      local axis = draw:integer(1, #within.names)
      local stride, count = within.strides[axis], #within.lists[axis]
      point = point + (draw:integer(0, count - 1) - point // stride % count) * stride
    end
    offer(point)
  end
  for _ = 1, math.min(RANDOM_CANDIDATES, #pool) do
    local point = draw:pick(pool)
    points[#points + 1] = not offered[point] and search.scores[point] == nil and point or nil
    offered[point] = true
  end
  return points
end

---@param search occlua.Search
return function(search)
  local features, model = features_of(search.space), native.new()
  search:measure(search:draw(math.min(FIRST_POINTS, math.max(4, search.budget // 4))))
  local pool = {}
  for round = 1, #features > 0 and search.spent > 0 and math.maxinteger or 0 do
    pool = #pool < 20 * RANDOM_CANDIDATES and lists.concat(pool, search:draw(RANDOM_CANDIDATES // 2)) or pool
    local ranked = lists.least(
      search.measured,
      #search.measured,
      function(point) return search.scores[point], point end
    )
    if #ranked > MOST_FITTED then -- the best, and an even sample of the rest
      local kept, rest = MOST_FITTED * 2 // 3, MOST_FITTED // 3
      for i = 1, rest do
        ranked[kept + i] = ranked[kept + (#ranked - kept) * i // rest]
      end
      ranked = table.move(ranked, 1, MOST_FITTED, 1, {})
    end
    local candidates = candidates_of(search, ranked, pool)
    if #candidates == 0 then
      pool = lists.concat(
        lists.filter(pool, function(point) return search.scores[point] == nil end),
        search:draw(RANDOM_CANDIDATES)
      )
      candidates = table.move(pool, 1, RANDOM_CANDIDATES, 1, {})
    end
    if #candidates == 0 then
      return
    end
    model:fit(features, ranked, targets_of(search, ranked), round == 1 and 20 or 4)
    -- A batch is compiled in parallel. Its size depends on nothing of the machine, so that runs repeat.
    search:measure(model:choose(features, candidates, math.min(#candidates, 64, math.max(4, search.spent // 32))))
  end
end
