-- Work that several tasks of the loop may ask for, and that only the first of them does.
local loop = require "occlua.process.loop"
local scope = require "occlua.base.scope"

local shared = {}

---@class occlua.SharedWork
---@field package entries table<string, { finished: occlua.Condition, result: any }>
local SharedWork = {}
SharedWork.__index = SharedWork

---@return occlua.SharedWork
function shared.new() return setmetatable({ entries = {} }, SharedWork) end

---@generic T
---@param key string
---@param work fun(): T it may wait, and it mustn't give nil
---@return T result of the first call with that key
function SharedWork:get(key, work)
  local entry = self.entries[key]
  while entry and entry.result == nil do
    entry.finished:wait()
    if entry.result == nil then -- its task was cancelled, and another may have taken the work up
      entry = self.entries[key]
    end
  end
  if entry then
    return entry.result
  end
  entry = { finished = loop.condition() }
  self.entries[key] = entry
  local _ <close> = scope.on_close(function()
    if entry.result == nil then
      self.entries[key] = nil
    end
    entry.finished:wake_all()
  end)
  entry.result = work()
  return entry.result
end

---Lets go of a result. The next call with its key does the work again.
---@param key string
function SharedWork:forget(key) self.entries[key] = nil end

return shared
