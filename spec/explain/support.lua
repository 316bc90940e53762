-- What the specs of explain share.
local h = require "support.helpers"
local toolkit = require "occlua.compile.toolkit"

local support = { SMOOTH = h.spec .. "/explain/smooth.cu", CAUSES = h.spec .. "/explain/causes.cu" }

-- The comments of smooth.cu name these. Line 27 indexes the array of line 26.
support.PLANTED = { "3 double", "10 registers", "26 local_array", "27 local_array", "32 division" }

-- `it`, for specs that compile and disassemble.
function support.only_with_tools(it, pending)
  return h.only_if(toolkit.nvrtc() and h.tool "nvcc" and toolkit.nvdisasm(), "needs nvcc and nvdisasm", it, pending)
end

-- Each row as "26 local_array", in the order of the lines. One with no line has 0.
function support.places(rows)
  local sorted, places = {}, {}
  for i = 1, #rows do
    sorted[i] = { line = rows[i].line or 0, finding = rows[i].finding }
  end
  table.sort(sorted, function(a, b) return a.line < b.line or (a.line == b.line and a.finding < b.finding) end)
  for i, row in ipairs(sorted) do
    places[i] = row.line .. " " .. row.finding
  end
  return places
end

-- A new folder with smooth.cu, in which nvcc has run with these arguments.
function support.built(arguments)
  local folder = h.folder { ["smooth.cu"] = h.read(support.SMOOTH), ["main.cu"] = "int main() {}" }
  local _, log = h.output(h.tool "nvcc" .. " " .. arguments, folder)
  return folder, log
end

-- The start of a command that runs the program with `nvdisasm`, a path or nil, in place of the real one.
function support.with_nvdisasm(nvdisasm)
  local script = [[
    require("occlua.compile.toolkit").nvdisasm = function() return %q end
    os.exit(require("occlua.cli").main { table.unpack(arg) })]]
  return "occlua " .. h.file("replaced.lua", script:format(nvdisasm))
end

return support
