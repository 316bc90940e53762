-- The model-based search: a Gaussian process learns which parameters matter, and picks the
-- configurations that are expected to improve most on the best.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local native = require "occlua.native.model"

local surrogate = {}

local FIRST_POINTS, MOST_FITTED, MOST_FEATURES = 20, 300, 180
local RANDOM_CANDIDATES, NEAR_CANDIDATES, PARENTS, REACH = 400, 600, 10, 16
local FIRST_FIT_STEPS, LATER_FIT_STEPS = 20, 4
local LEAST_BATCH, LARGEST_BATCH = 4, 64

---@param value any
---@return boolean
local function is_power_of_two(value) return math.type(value) == "integer" and value & (value - 1) == 0 end

---Each parameter is seen as a choice, as a place in its order, and as a power of two or not, since a GPU often cares
---about that.
---@param within occlua.Space
---@return number[][] features each its parameter's stride, and then its number for every value
local function features_of(within)
  local choices, orders, powers = {}, {}, {}
  for axis, list in ipairs(within.lists) do
    local function feature(number_of) return lists.concat({ within.strides[axis] }, lists.map(list, number_of)) end
    if #list > 1 then
      table.insert(choices, lists.concat({ within.strides[axis] }, maps.keys(list)))
    end
    if #list > 2 and lists.all(list, math.type) then
      local ranks = lists.positions(lists.distinct(list))
      table.insert(orders, feature(function(value) return ranks[value] / (#list - 1) end))
    end
    if #list > 3 and lists.any(list, is_power_of_two) and not lists.all(list, is_power_of_two) then
      table.insert(powers, feature(function(value) return is_power_of_two(value) and 1 or 0 end))
    end
  end
  return lists.first(lists.concat(choices, orders, powers), MOST_FEATURES)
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
    if not offered[point] and search:is_new(point) then
      table.insert(points, point)
    end
    offered[point] = true
  end
  for i = 1, math.min(PARENTS, #ranked) do
    for axis = 1, #within.names do
      for _, point in ipairs(search:line_through(ranked[i], axis, REACH)) do
        offer(point)
      end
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
    if not offered[point] and search.scores[point] == nil then -- `where` has allowed it already
      table.insert(points, point)
    end
    offered[point] = true
  end
  return points
end

---@param search occlua.Search
---@param count integer of the first points that were asked for, whose scores are known
---@return integer[] points to fit the model to, the best first: all, or the best and an even sample of the rest
local function points_to_fit(search, count)
  local scored = lists.first(search.measured, count)
  local ranked = lists.sorted_by(scored, function(point) return search.scores[point], point end)
  if #ranked <= MOST_FITTED then
    return ranked
  end
  local best_count, sampled_count = MOST_FITTED * 2 // 3, MOST_FITTED // 3
  local points = lists.first(ranked, best_count)
  for i = 1, sampled_count do
    table.insert(points, ranked[best_count + (#ranked - best_count) * i // sampled_count])
  end
  return points
end

---The model doesn't wait for the latest points, so that the compilers have work while it chooses the next. Which
---scores it sees depends on their number alone, and not on which compile ends first, so a search repeats from its seed.
---@param search occlua.Search
function surrogate.search(search)
  local features = features_of(search.space)
  local first_count = math.min(FIRST_POINTS, math.max(LEAST_BATCH, search.budget // 4))
  local unawaited = math.min(search.width - 1, search.budget // 4)
  for _, point in ipairs(search:draw(first_count + unawaited)) do
    search:submit(point)
  end
  if #features == 0 or #search.measured == 0 then
    return
  end
  local model, pool, fit_steps = native.new(), {}, FIRST_FIT_STEPS
  while true do
    local scored_count = math.max(#search.measured - unawaited, math.min(first_count, #search.measured))
    search:wait_for_first(scored_count)
    if search:is_spent() then
      return
    end
    if #pool < 20 * RANDOM_CANDIDATES then
      lists.append(pool, search:draw(RANDOM_CANDIDATES // 2))
    end
    local ranked = points_to_fit(search, scored_count)
    local candidates = candidates_of(search, ranked, pool)
    if #candidates == 0 then
      pool = lists.filter(pool, function(point) return search.scores[point] == nil end)
      lists.append(pool, search:draw(RANDOM_CANDIDATES))
      candidates = lists.first(pool, RANDOM_CANDIDATES)
    end
    if #candidates == 0 then
      return
    end
    model:fit(features, ranked, targets_of(search, ranked), fit_steps)
    fit_steps = LATER_FIT_STEPS
    local batch = math.min(#candidates, LARGEST_BATCH, math.max(LEAST_BATCH, #search.measured // 32))
    for _, point in ipairs(model:choose(features, candidates, batch)) do
      search:submit(point)
    end
  end
end

return surrogate
