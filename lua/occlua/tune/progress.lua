-- The line that shows how far a run is.
local results = require "occlua.results"
local system = require "occlua.native.system"
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

local progress = {}

---@class occlua.Progress
---@field total number? rows to come, where that is known
---@field package seconds number?
---@field package started number
---@field package shown number
---@field package done integer
---@field package reused integer
---@field package failed integer
---@field package best_us number?
---@field package on_terminal boolean
local Progress = {}
Progress.__index = Progress

---@param total number?
---@param seconds number? the run's limit
---@return occlua.Progress for a `<close>` variable
function progress.new(total, seconds)
  local now = system.now()
  return setmetatable(
    {
      total = total,
      seconds = seconds,
      started = now,
      shown = now,
      done = 0,
      reused = 0,
      failed = 0,
      on_terminal = terminal.width(2) ~= nil,
    },
    Progress
  )
end

---@param seconds number
---@return string as "1:05"
local function clock(seconds)
  local whole = math.ceil(math.min(seconds, 1e9))
  return whole >= 3600 and ("%d:%02d:%02d"):format(whole // 3600, whole // 60 % 60, whole % 60)
    or ("%d:%02d"):format(whole // 60, whole % 60)
end

---@param words string
function Progress:show(words)
  self.shown = system.now()
  io.stderr:write(
    self.on_terminal and "\r\27[K" .. text.clip(words, text.screen(io.stderr) - 1) .. "\r" or words .. "\n"
  )
end

---@return boolean whether it is time for a new line
function Progress:is_due() return system.now() - self.shown >= (self.on_terminal and 0.1 or 10) end

---@param done integer
---@param fresh integer of those, how many this run made
---@param more string
function Progress:report(done, fresh, more)
  local elapsed = system.now() - self.started
  local rate = fresh / elapsed
  local left = math.min(
    self.total and rate > 0 and (self.total - done) / rate or math.huge,
    (self.seconds or math.huge) - elapsed
  )
  self:show(
    ("%s%s rows, %.1f a second%s%s"):format(
      text.grouped(done),
      self.total and " of " .. text.grouped(self.total) or "",
      rate,
      more,
      left < math.huge and (", %s left"):format(clock(math.max(left, 0))) or ""
    )
  )
end

---@param row table
function Progress:add(row)
  self.done, self.reused = self.done + 1, self.reused + (row.reused and 1 or 0)
  self.failed = self.failed + (results.is_sound(row) and 0 or 1)
  self.best_us = row.time_us and math.min(self.best_us or math.huge, row.time_us) or self.best_us
  if self:is_due() then
    self:report(
      self.done,
      self.done - self.reused,
      (self.best_us and ", best " .. text.duration(self.best_us) or "")
        .. (self.failed > 0 and (", %d failed"):format(self.failed) or "")
    )
  end
end

function Progress:__close()
  if self.on_terminal then
    io.stderr:write "\r\27[K"
  end
end

return progress
