-- The stand-in's memory and clock. Allocations lie side by side, as they do on a GPU, so a stray write lands in the next.
local device = {}

local ALIGNMENT, PAGE = 256, 256
local FIRST_ADDRESS = 0x100000000000
local CAPACITY = 1 << 28

local FORMATS = {
  i8 = "<i1", u8 = "<I1", i16 = "<i2", u16 = "<I2", i32 = "<i4", u32 = "<I4", i64 = "<i8", u64 = "<i8", f32 = "<f", f64 = "<d", bf16 = "<I2",
}
local BLANK_PAGE = ("\0"):rep(PAGE)

local pages, next_address, seconds = {}, FIRST_ADDRESS, 0

function device.now() return seconds end

function device.advance(microseconds) seconds = seconds + microseconds / 1e6 end

-- Ends the running kernel as the runtime would.
function device.fault(words, name) error({ words = words, name = name }, 0) end

function device.allocate(size)
  if size > CAPACITY then
    return nil
  end
  local address = next_address
  next_address = address + (size // ALIGNMENT + 1) * ALIGNMENT
  return address
end

local placed = {}

function device.place(address, size) table.insert(placed, { address, address + size }) end

local function check_span(address, size)
  for _, span in ipairs(placed) do
    if address >= span[1] and address + size <= span[2] then
      return
    end
  end
  if address < FIRST_ADDRESS or address + size > next_address then
    device.fault("an illegal memory access was encountered", "cudaErrorIllegalAddress")
  end
end

function device.read(address, size)
  check_span(address, size)
  local pieces = {}
  for page = address // PAGE, (address + size) // PAGE do
    pieces[#pieces + 1] = pages[page] or BLANK_PAGE
  end
  return table.concat(pieces):sub(address % PAGE + 1, address % PAGE + size)
end

function device.write(address, bytes)
  check_span(address, #bytes)
  local done = 0
  while done < #bytes do
    local page, offset = (address + done) // PAGE, (address + done) % PAGE
    local piece, old = bytes:sub(done + 1, done + PAGE - offset), pages[page] or BLANK_PAGE
    pages[page] = old:sub(1, offset) .. piece .. old:sub(offset + #piece + 1)
    done = done + #piece
  end
end

function device.size_of(element) return FORMATS[element]:packsize() end

function device.unpack(element, bytes)
  local value = FORMATS[element]:unpack(bytes)
  if element == "bf16" then
    return (("<f"):unpack(("<I4"):pack(value << 16)))
  end
  return value
end

local function pack(element, value)
  if element == "bf16" then
    return ("<I2"):pack((("<I4"):unpack(("<f"):pack(value)) + 0x8000) >> 16)
  elseif element:find "^f" then
    return FORMATS[element]:pack(value)
  end
  return ("<i8"):pack(value):sub(1, device.size_of(element))
end

-- Memory as a C array: counted from 0, and with no bounds.
function device.array(address, element)
  local size = device.size_of(element)
  return setmetatable({}, {
    __index = function(_, index) return device.unpack(element, device.read(address + index * size, size)) end,
    __newindex = function(_, index, value) device.write(address + index * size, pack(element, value)) end,
  })
end

return device
