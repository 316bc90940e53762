-- Device memory at the very addresses that a program had, so that the pointers inside it hold.
local buffers = require "occlua.gpu.buffer"
local cuda = require "occlua.gpu.cuda"
local lists = require "occlua.base.lists"
local native = require "occlua.native.memory"
local problem = require "occlua.base.problem"

local placed = {}

local PAGE = 2 << 20
local RESERVATION = 32 << 20 -- the driver grants a wish for an address only in such units

---@alias occlua.Span { address: integer, size: integer }

---@param spans occlua.Span[] in the order of their addresses
---@param unit integer
---@return occlua.Span[] spans of whole units that cover them, with neighbours joined
local function rounded_out(spans, unit)
  local joined = {}
  for _, span in ipairs(spans) do
    local start, finish = span.address // unit * unit, (span.address + span.size + unit - 1) // unit * unit
    local last = joined[#joined]
    if last and start <= last.address + last.size then
      last.size = finish - last.address
    else
      table.insert(joined, { address = start, size = finish - start })
    end
  end
  return joined
end

---@param gpu occlua.Gpu that has no context yet
---@param spans occlua.Span[]
local function reserve(gpu, spans)
  local is_held = lists.map(spans, function(span) return native.hold(span.address, span.size) end)
  gpu:synchronize() -- makes the context
  for i, span in ipairs(spans) do
    local answer = cuda.check("reserving addresses", native.reserve(gpu.index, span.address, span.size, is_held[i]))
    if answer == "taken" then
      problem.fail_as("addresses_taken", "the capture's addresses from 0x%x aren't free in a worker", span.address)
    end
  end
end

---Call it once in a process, before anything else that uses the GPU.
---@param gpu occlua.Gpu
---@param spans occlua.Span[] that don't overlap
---@return table<occlua.Span, occlua.Buffer> bytes of each
---@return occlua.Buffer[] gaps the rest of their pages
function placed.allocate(gpu, spans)
  local sorted = lists.sorted_by(spans, function(span) return span.address end)
  reserve(gpu, rounded_out(sorted, RESERVATION))
  local bytes_of, gaps, next_span = {}, {}, 1
  for _, pages in ipairs(rounded_out(sorted, PAGE)) do
    local memory = cuda.check("allocating the capture's memory", native.place(gpu.index, pages.address, pages.size))
    local whole, used = buffers.over(gpu, "u8", pages.size, memory), 0
    local function add_gap(finish)
      if finish > used then
        table.insert(gaps, buffers.part(whole, used, finish - used))
      end
    end
    while sorted[next_span] and sorted[next_span].address < pages.address + pages.size do
      local span = sorted[next_span]
      local offset = span.address - pages.address
      add_gap(offset)
      bytes_of[span] = buffers.part(whole, offset, span.size)
      used, next_span = offset + span.size, next_span + 1
    end
    add_gap(pages.size)
  end
  return bytes_of, gaps
end

return placed
