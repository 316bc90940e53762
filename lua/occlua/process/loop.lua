-- Tasks that wait for workers and for each other, as coroutines in one process.
local problem = require "occlua.base.problem"
local process = require "occlua.native.process"
local scope = require "occlua.base.scope"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local loop = {}

---@class occlua.Loop
---@field ready thread[]
---@field watching { task: thread, peer: any, deadline: number }[]
---@field tasks table<thread, true>

---@type occlua.Loop
local current

---@param f function
function loop.spawn(f)
  local task = coroutine.create(f)
  current.tasks[task], current.ready[#current.ready + 1] = true, task
end

---@param peer any an occlua.native.process, or nil to sleep
---@param deadline number on the clock of system.now
---@return boolean readable false if the deadline came first
function loop.await(peer, deadline)
  local watch = { task = coroutine.running(), peer = peer, deadline = deadline }
  table.insert(current.watching, watch)
  coroutine.yield()
  return watch.readable
end

---Lets the other tasks run.
function loop.pause()
  table.insert(current.ready, (coroutine.running()))
  coroutine.yield()
end

---Runs a task for each item, and waits for them all.
---@generic T
---@param items T[]
---@param f fun(item: T)
function loop.each(items, f)
  local left, line = #items, loop.line()
  for _, item in ipairs(items) do
    loop.spawn(function()
      f(item)
      left = left - 1
      line:wake()
    end)
  end
  while left > 0 do
    line:wait()
  end
end

---Tasks that wait until another wakes them, first come first served.
---@class occlua.Line
local Line = {}
Line.__index = Line

---@return occlua.Line
function loop.line()
  return setmetatable({}, Line)
end

function Line:wait()
  table.insert(self, (coroutine.running()))
  coroutine.yield()
end

---@param all boolean? not only the first
function Line:wake(all)
  for _ = 1, all and #self or 1 do
    current.ready[#current.ready + 1] = table.remove(self, 1)
  end
end

---Things that one task at a time may use, made as they are needed.
---@class occlua.Pool
---@field made any[]
---@field package idle any[]
---@field package line occlua.Line
---@field package size integer
---@field package make fun(number: integer): any
local Pool = {}
Pool.__index = Pool

---@param size integer
---@param make fun(number: integer): any
---@return occlua.Pool
function loop.pool(size, make)
  return setmetatable({ made = {}, idle = {}, line = loop.line(), size = size, make = make }, Pool)
end

---@param use fun(item: any): any
---@return any
function Pool:with(use)
  if #self.idle == 0 and #self.made < self.size then
    self.idle[1] = self.make(#self.made + 1)
    table.insert(self.made, self.idle[1])
  end
  while #self.idle == 0 do
    self.line:wait()
  end
  local item = table.remove(self.idle, 1)
  local result = use(item)
  table.insert(self.idle, item)
  self.line:wake()
  return result
end

---@param state occlua.Loop
local function poll(state)
  local peers, soonest = {}, math.huge
  for _, watch in ipairs(state.watching) do
    peers[#peers + 1], soonest = watch.peer, math.min(soonest, watch.deadline)
  end
  assert(#state.watching > 0 or #state.ready > 0, "every task waits for another")
  local readable, now = assert(process.poll(peers, #state.ready > 0 and 0 or soonest - system.now())), system.now()
  state.watching = tables.map(state.watching, function(watch)
    watch.readable = watch.peer and readable[watch.peer] or false
    if not watch.readable and now < watch.deadline then
      return watch
    end
    table.insert(state.ready, watch.task)
  end)
end

---Runs `main`, and the tasks that it spawns until it returns. An error in any of them ends all.
---@param main fun()
function loop.run(main)
  local state, outer, done = { ready = {}, watching = {}, tasks = {} }, current, false
  current = state
  local _ <close> = scope.on_close(function()
    for task in pairs(state.tasks) do
      coroutine.close(task)
    end
    current = outer
  end)
  loop.spawn(function()
    main()
    done = true
  end)
  while true do
    local round = state.ready
    state.ready = {}
    for _, task in ipairs(round) do
      local ok, raised = coroutine.resume(task)
      if not ok then
        problem.rethrow(raised)
      end
      state.tasks[task] = coroutine.status(task) ~= "dead" or nil
    end
    if done then
      return
    elseif #state.watching > 0 or #state.ready == 0 then
      poll(state)
    end
  end
end

return loop
