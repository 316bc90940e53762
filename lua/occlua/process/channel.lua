-- Messages between a worker and its parent: a length, then plain data.
local pack = require "occlua.base.pack"

local channel = {}

---@param peer any an occlua.native.process
---@param message table
---@return boolean? sent
function channel.send(peer, message)
  return peer:send(("<s8"):pack(pack.encode(message)))
end

---Each side waits for an answer before it sends again, so nothing follows a message.
---@param peer any
---@param await (fun(): boolean)? called before each read; false gives up
---@return table? message nil if the peer has gone
---@return boolean? gave_up
function channel.receive(peer, await)
  local pieces, size, whole = {}, 0, math.huge
  while size < whole do
    if await and not await() then
      return nil, true
    end
    local piece = peer:read()
    if not piece then
      return nil
    end
    pieces[#pieces + 1], size = piece, size + #piece
    if whole == math.huge and size >= 8 then
      whole = 8 + ("<I8"):unpack(table.concat(pieces))
    end
  end
  return (pack.decode(table.concat(pieces), 9))
end

return channel
