-- Frames as one PNG. Several make an animated one, which other viewers show as its last frame.
local native = require "occlua.native.png"

local png = {}

local SIGNATURE, FRAMES_PER_SECOND = "\137PNG\r\n\26\n", 8

local CRC = {}
for byte = 0, 255 do
  CRC[byte] = byte
  for _ = 1, 8 do
    CRC[byte] = CRC[byte] >> 1 ~ (CRC[byte] & 1) * 0xedb88320
  end
end

---@param kind string
---@param data string
---@return string
local function chunk(kind, data)
  local body, crc = kind .. data, 0xffffffff
  for i = 1, #body do
    crc = CRC[(crc ~ body:byte(i)) & 255] ~ crc >> 8
  end
  return (">I4"):pack(#data) .. body .. (">I4"):pack(crc ~ 0xffffffff)
end

---@param file string
---@return table<string, string> data of its chunks, by kind
local function chunks_of(file)
  local found, at = {}, #SIGNATURE + 1
  while at <= #file do
    local size, kind = (">I4c4"):unpack(file, at)
    found[kind], at = (found[kind] or "") .. file:sub(at + 8, at + 7 + size), at + 12 + size
  end
  return found
end

---@param frames string[] each RGBA, row by row
---@param width integer
---@return string file
function png.encode(frames, width)
  local still = native.encode(frames[#frames], width)
  if #frames == 1 then
    return still
  end
  local last = chunks_of(still)
  local pieces =
    { SIGNATURE, chunk("IHDR", last.IHDR), chunk("acTL", (">I4I4"):pack(#frames, 0)), chunk("IDAT", last.IDAT) }
  for i, frame in ipairs(frames) do
    local control = (">I4c8I4I4I2I2BB"):pack(2 * i - 2, last.IHDR:sub(1, 8), 0, 0, 1, FRAMES_PER_SECOND, 0, 0)
    local data = i == #frames and last.IDAT or chunks_of(native.encode(frame, width)).IDAT
    pieces[#pieces + 1] = chunk("fcTL", control) .. chunk("fdAT", (">I4"):pack(2 * i - 1) .. data)
  end
  return table.concat(pieces) .. chunk("IEND", "")
end

return png
