-- A worker process, from its parent's side. It starts when first called, and again after it has died.
local channel = require "occlua.process.channel"
local loop = require "occlua.process.loop"
local problem = require "occlua.base.problem"
local process = require "occlua.native.process"
local system = require "occlua.native.system"

local worker = {}

local KILLED = -9 -- as when memory runs out

---@class occlua.Worker
---@field peer any? its process, while it lives
---@field package role string
---@field package temporary string?
local Worker = {}
Worker.__index = Worker

---@class occlua.Failure
---@field status string a row's
---@field message string
---@field transient boolean? the cause may be the machine's, so a store doesn't hold it against the configuration

---@param role "compile"|"gpu"
---@param temporary string? a folder for its files, which a killed worker can't remove
---@return occlua.Worker
function worker.new(role, temporary) return setmetatable({ role = role, temporary = temporary }, Worker) end

function Worker:stop()
  if self.peer then
    self.peer:close()
    self.peer = nil
  end
end

---@param call string
---@param given any
---@param seconds number? to wait, while other tasks run; without it, this blocks them too
---@return any result
---@return occlua.Failure?
function Worker:call(call, given, seconds)
  local message = { call = call, given = given }
  if not self.peer then
    -- The link stays good when the file is replaced, but the real name is better in a list of processes.
    local peer, wrong =
      process.start({ system.realpath "/proc/self/exe" or "/proc/self/exe", "--worker", self.role }, true)
    self.peer, message.temporary = peer or problem.fail("can't start a worker: %s", wrong), self.temporary
  end
  channel.send(self.peer, message)
  local deadline = seconds and system.now() + seconds
  local answer, gave_up =
    channel.receive(self.peer, deadline and function() return loop.await(self.peer, deadline) end)
  if answer then
    return answer.result, answer.problem and { status = "crashed", message = answer.problem }
  end
  local status = not gave_up and self.peer:wait() or 0
  self:stop()
  if gave_up then
    return nil, { status = "timed_out", message = ("no end within %g s"):format(seconds) }
  end
  return nil,
    {
      status = "crashed",
      transient = status == KILLED or nil,
      message = ("the %s worker %s %d"):format(
        self.role == "gpu" and "GPU" or self.role,
        status < 0 and "died of signal" or "exited with status",
        math.abs(status)
      ),
    }
end

return worker
