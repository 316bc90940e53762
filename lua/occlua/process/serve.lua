-- A worker's life: it answers its parent's calls, until the parent goes.
local channel = require "occlua.process.channel"
local problem = require "occlua.base.problem"
local process = require "occlua.native.process"
local system = require "occlua.native.system"

local ROLES = { compile = "occlua.compile.worker", gpu = "occlua.tune.executor" }

---@param role string
return function(role)
  local parent = ROLES[role] and process.parent() or problem.usage "--worker is for occlua's own use"
  local calls = require(ROLES[role])
  for message in function() return channel.receive(parent) end do
    if message.temporary then
      system.setenv("TMPDIR", message.temporary)
    end
    local result, wrong = problem.try(calls[message.call], message.given)
    channel.send(parent, { result = result, problem = wrong })
  end
end
