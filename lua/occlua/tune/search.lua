-- What a strategy sees: the space, and scores that it pays for with its budget.
local lists = require "occlua.base.lists"
local loop = require "occlua.process.loop"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local random = require "occlua.base.random"
local results = require "occlua.results"
local space = require "occlua.plan.space"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local searches = {}

local MOST_REPEATS = 100000 -- a strategy that asks for nothing new so many times in a row has ended
local WINDOW = 4096 -- configurations on their way at once, so that compiles run far ahead of the GPU

---The built-in strategies work on points, which are the numbers of configurations in the space.
---@class occlua.Search
---@field space occlua.Space
---@field over table<string, any[]>
---@field names string[]
---@field random occlua.Random
---@field budget number
---@field spent integer
---@field scores table<integer, number|false> by point: infinite for a failure, and false while on its way
---@field measured integer[] the points, as they were asked for
---@field package run occlua.Run
---@field package rows table<integer, table>
---@field package running integer
---@field package line occlua.Line
---@field package finished occlua.Line
---@field package repeats integer?
---@field package over_now boolean?
---@field package deadline number
---@field package unseen fun(): integer?
local Search = {}
Search.__index = Search

---@param self occlua.Search
local function drain(self)
  while self.running > 0 do
    self.line:wait()
  end
end

---Ends the strategy where it stands: its task is never woken again.
---@param self occlua.Search
local function stop(self)
  drain(self)
  self.over_now = true
  self.finished:wake()
  loop.line():wait()
end

---Lets other tasks run, and ends the strategy when the time is up.
function Search:pause()
  loop.pause()
  if system.now() >= self.deadline then
    stop(self)
  end
end

---@param point integer
---@return boolean whether it is in the space and wasn't asked for yet
function Search:is_new(point) return self.scores[point] == nil and self.space:allows(point) end

---Starts on a point. It ends the strategy when the budget is spent.
---@param point integer
function Search:submit(point)
  if self.scores[point] ~= nil then
    return
  elseif self.spent >= self.budget then
    stop(self)
  end
  self.spent, self.running, self.scores[point] = self.spent + 1, self.running + 1, false
  self.measured[self.spent] = point
  local evaluation = self.spent
  local function evaluate()
    local row = self.run:evaluate(
      self.space:at(point),
      self.run.given.strategy == "exhaustive" and point or evaluation,
      evaluation
    ).row
    self.rows[point], self.scores[point], self.running = row, results.score(row) or math.huge, self.running - 1
    self.line:wake()
  end
  if self.run.backend.mode == "replay" then -- it waits for nothing
    evaluate()
  else
    loop.spawn(evaluate)
  end
  -- With a time limit, little is started that couldn't be finished.
  while self.running >= (self.deadline < math.huge and 2 * self.run.given.jobs or WINDOW) do
    self.line:wait()
  end
  if self.spent % 16 == 0 or self.deadline < math.huge then
    self:pause()
  end
end

---Measures points together, and waits for their scores.
---@param points integer[]
function Search:measure(points)
  local before = self.spent
  for _, point in ipairs(points) do
    self:submit(point)
  end
  drain(self)
  self.repeats = self.spent == before and (self.repeats or 0) + 1 or 0
  if self.spent >= self.budget or self.repeats > MOST_REPEATS then
    stop(self)
  end
  self:pause()
end

---@param count integer
---@return integer[] points at random among the new ones; fewer when they run out
function Search:draw(count)
  local points = {}
  while #points < count do
    local point = self.unseen()
    if not point then
      break
    end
    points[#points + 1] = self.scores[point] == nil and point or nil
  end
  return points
end

---@param point integer
---@param axis integer
---@param reach integer? how far along its list; all of it by default
---@return integer[] points that differ from it in that parameter alone, allowed or not
function Search:line_through(point, axis, reach)
  local stride, count, points = self.space.strides[axis], #self.space.lists[axis], {}
  local place = point // stride % count
  for other = math.max(0, place - (reach or count)), math.min(count - 1, place + (reach or count)) do
    points[#points + 1] = other ~= place and point + (other - place) * stride or nil
  end
  return points
end

-- For the user's own strategies, which work on tables of parameters.

---@param self occlua.Search
---@param method string
---@param p any
---@return integer point
local function point_of(self, method, p)
  options.self(self, Search, method)
  local point = self.space:point_of(options.value(method, values.table, p))
  return point
    or problem.raise("%s: %s isn't made of the values in over", method, "{ " .. vocabulary.describe(p) .. " }")
end

---@param p occlua.Parameters
---@return boolean
function Search:allows(p)
  options.self(self, Search, "search:allows")
  local point = self.space:point_of(options.value("search:allows", values.table, p))
  return point ~= nil and self.space:allows(point)
end

---@return occlua.Parameters? p one that wasn't drawn or evaluated yet
function Search:sample()
  options.self(self, Search, "search:sample")
  local point = self:draw(1)[1]
  return point and self.space:at(point)
end

---@param p occlua.Parameters
---@return occlua.Parameters[] those allowed that differ from it in one parameter
function Search:neighbours(p)
  local point, found = point_of(self, "search:neighbours", p), {}
  for axis = 1, #self.names do
    found = lists.concat(
      found,
      tables.map(
        self:line_through(point, axis),
        function(other) return self.space:allows(other) and self.space:at(other) end
      )
    )
  end
  return found
end

---A configuration costs budget only the first time.
---@param given occlua.Parameters|occlua.Parameters[] a list is compiled in parallel
---@return table? row or a list of rows; nil for what `where` refuses
function Search:evaluate(given)
  options.self(self, Search, "search:evaluate")
  local is_list = lists.is_list(given) and #self.names > 0
  local points = tables.map(is_list and given or { given }, function(p) return point_of(self, "search:evaluate", p) end)
  self:measure(lists.filter(points, function(point) return self.space:allows(point) end))
  local rows = {}
  for i, point in ipairs(points) do
    rows[i] = self.rows[point] and maps.merge(self.rows[point], { score = self.scores[point] })
  end
  return is_list and rows or rows[1]
end

---Runs a strategy until it returns, or its budget or its time is spent. Call it in a task of the loop.
---@param run occlua.Run
---@param within occlua.Space
---@param strategy fun(search: occlua.Search)
---@param limits { budget: number, seconds: number?, seed: integer }
function searches.run(run, within, strategy, limits)
  local self = setmetatable({
    run = run,
    space = within,
    names = lists.concat(within.names),
    over = {},
    random = random.new(random.scramble(limits.seed)),
    budget = limits.budget,
    spent = 0,
    scores = {},
    rows = {},
    measured = {},
    running = 0,
    line = loop.line(),
    finished = loop.line(),
    deadline = system.now() + (limits.seconds or math.huge),
  }, Search)
  for i, name in ipairs(within.names) do
    self.over[name] = lists.concat(within.lists[i])
  end
  self.unseen = within:shuffled(self.random, function() self:pause() end)
  loop.spawn(function()
    strategy(self)
    stop(self)
  end)
  while not self.over_now do
    self.finished:wait()
  end
end

return searches
