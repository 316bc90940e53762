-- Frames as one PNG. Several make an animated one, which other viewers show as its last frame.
local native = require "occlua.native.png"
local zlib = require "occlua.native.zlib"

local png = {}

local SIGNATURE = "\137PNG\r\n\26\n"
local FRAMES_PER_SECOND = 8
local LOOP_FOREVER = 0
local CHECKSUM_SIZE = 4

---@param kind string its four letters
---@param data string
---@return string
local function chunk(kind, data)
  local body = kind .. data
  return (">I4"):pack(#data) .. body .. (">I4"):pack(zlib.crc32(body))
end

---@param file string
---@return table<string, string> data of its chunks, joined by kind
local function chunks_of(file)
  local data_of = {}
  local at = #SIGNATURE + 1
  while at <= #file do
    local size, kind, start = (">I4c4"):unpack(file, at)
    data_of[kind] = (data_of[kind] or "") .. file:sub(start, start + size - 1)
    at = start + size + CHECKSUM_SIZE
  end
  return data_of
end

---The two chunks of a frame that replaces the whole picture.
---@param number integer of the frame, counted from 1
---@param size string the picture's width and height, as its header has them
---@param pixels string compressed
---@return string
local function frame_chunks(number, size, pixels)
  local sequence = 2 * (number - 1) -- these chunks are numbered from 0
  local offset = (">I4I4"):pack(0, 0)
  local delay = (">I2I2"):pack(1, FRAMES_PER_SECOND)
  local disposal_and_blending = "\0\0"
  return chunk("fcTL", (">I4"):pack(sequence) .. size .. offset .. delay .. disposal_and_blending)
    .. chunk("fdAT", (">I4"):pack(sequence + 1) .. pixels)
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
  local pieces = {
    SIGNATURE,
    chunk("IHDR", last.IHDR),
    chunk("acTL", (">I4I4"):pack(#frames, LOOP_FOREVER)),
    chunk("IDAT", last.IDAT),
  }
  for number, frame in ipairs(frames) do
    local pixels = last.IDAT
    if number < #frames then
      pixels = chunks_of(native.encode(frame, width)).IDAT
    end
    table.insert(pieces, frame_chunks(number, last.IHDR:sub(1, 8), pixels))
  end
  table.insert(pieces, chunk("IEND", ""))
  return table.concat(pieces)
end

return png
