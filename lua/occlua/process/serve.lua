-- A worker's life: it answers its parent's calls, one at a time, until the parent goes.
local channel = require "occlua.process.channel"
local problem = require "occlua.base.problem"
local process = require "occlua.native.process"
local system = require "occlua.native.system"

---@param calls table<string, fun(argument: any): any>? what the parent may call; nil for a role that doesn't exist
return function(calls)
  local parent = process.parent()
  if not parent or not calls then
    return problem.usage "--worker is for occlua's own use"
  end
  while true do
    local message = channel.receive(parent)
    if not message then
      return
    elseif message.temporary_folder then
      system.setenv("TMPDIR", message.temporary_folder)
    end
    local result, words, name = problem.try(calls[message.call], message.argument)
    channel.send(parent, { result = result, problem = words, problem_name = name })
  end
end
