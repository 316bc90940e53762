-- Messages between a worker and its parent: a length, then plain data. Each side waits for an answer before it sends
-- again, so no bytes ever follow a message.
local pack = require "occlua.base.pack"

local channel = {}

local LENGTH_SIZE = 8

---@param peer any an occlua.native.process
---@param message table
---@return boolean? sent
function channel.send(peer, message)
  return peer:send(("<s8"):pack(pack.encode(message)))
end

---@param peer any
---@param await (fun(): boolean)? called before each read; false gives up
---@return table? message nil if the peer has gone
---@return boolean? gave_up
function channel.receive(peer, await)
  local pieces, size, whole_size = {}, 0, nil
  while not whole_size or size < whole_size do
    if await and not await() then
      return nil, true
    end
    local piece = peer:read()
    if not piece then
      return nil
    end
    table.insert(pieces, piece)
    size = size + #piece
    if not whole_size and size >= LENGTH_SIZE then
      whole_size = LENGTH_SIZE + ("<I8"):unpack(table.concat(pieces))
    end
  end
  return (pack.decode(table.concat(pieces), LENGTH_SIZE + 1))
end

return channel
