-- Code that was compiled elsewhere: the cubin to take from a binary, and what PTX says of its parameters.
local archs = require "occlua.code.archs"
local binary = require "occlua.code.binary"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local native = require "occlua.native.survey"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

local prebuilt = {}

---The cubin that holds the request's first kernel, for the request's architecture if there are several.
---@param request occlua.Request
---@param bytes string a cubin, or anything that holds some
---@return string cubin
function prebuilt.cubin(request, bytes)
  local path = request.file or "the source"
  local found = binary.read(path, bytes, request.arch ~= "" and archs.runnable(request.arch) or nil)
  local vectors = found.lists
  ---@type table[]
  local candidates = {}
  if found.count == 0 then
    problem.raise("%s %s", path, found.why)
  end
  for row = 1, found.count do
    local fit = request.arch == "" and 0 or archs.fit(vectors.arch[row], request.arch)
    candidates[#candidates + 1] = fit
        and {
          name = vectors.name[row],
          symbol = vectors.symbol[row],
          code = vectors.code[row],
          arch = vectors.arch[row],
          fit = fit,
        }
      or nil
  end
  if #candidates == 0 then
    problem.raise("%s was compiled for %s, which %s can't run", path, vectors.arch[1], request.arch)
  end
  local wanted, symbols = request.kernels[1], {}
  local exact = lists.filter(candidates, function(kernel) return kernel.symbol == wanted end)
  local matches = #exact > 0 and exact or wanted and names.match(wanted, candidates) or candidates
  for _, kernel in ipairs(matches) do
    symbols[kernel.symbol] = true
  end
  if #maps.keys(symbols) ~= 1 then
    symbols = {}
    problem.raise(
      "%s",
      require("occlua.compile.explain").no_kernel(
        path,
        wanted,
        tables.map(candidates, function(kernel)
          kernel, symbols[kernel.symbol] = not symbols[kernel.symbol] and kernel, true
          return kernel
        end)
      )
    )
  end
  table.sort(matches, function(a, b) return a.fit > b.fit or a.fit == b.fit and a.code < b.code end)
  if request.arch == "" and matches[1].arch ~= matches[#matches].arch then
    problem.raise("%s has that kernel for several architectures; choose with device", path)
  end
  return native.extract(bytes, matches[1].code)
end

local PTX_TYPES = {
  f32 = "f32",
  f64 = "f64",
  u8 = "u8",
  s8 = "i8",
  u16 = "u16",
  s16 = "i16",
  u32 = "u32",
  s32 = "i32",
  u64 = "u64",
  s64 = "i64",
}

---@param ptx string
---@param symbol string
---@return table<integer, string> types by position; PTX has no signs, and a pointer is a u64
function prebuilt.parameter_types(ptx, symbol)
  local list, found, position = ptx:match("%.entry%s+" .. symbol:gsub("%p", "%%%0") .. "%s*(%b())") or "", {}, 0
  for declaration in list:gsub("//[^\n]*", ""):gmatch "%.param([^,]*)" do
    position = position + 1
    found[position] = not declaration:find "%[" and PTX_TYPES[declaration:match "%.([fsu]%d+)"] or nil
  end
  return found
end

return prebuilt
