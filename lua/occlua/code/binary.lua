-- The kernels of a binary, one for each symbol and architecture.
local native = require "occlua.native.survey"
local problem = require "occlua.base.problem"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local binary = {}

---Kernels as a list for each column, with nil where a fact isn't recorded.
---@class occlua.Found
---@field count integer
---@field lists table<string, any[]>
---@field why string? there is none

---@param codes { kind: string, arch: string }[]
---@param kind string
---@return string
local function architectures(codes, kind)
  local seen = {}
  return table.concat(
    tables.map(codes, function(code)
      local is_new = code.kind == kind and not seen[code.arch]
      seen[code.arch] = seen[code.arch] or is_new
      return is_new and (kind == "ptx" and code.arch:gsub("sm", "compute") or code.arch)
    end),
    ", "
  )
end

---@param codes { kind: string, arch: string }[]
---@param narrowed boolean
---@return string
local function why_none(codes, narrowed)
  local cubins, ptx = architectures(codes, "cubin"), architectures(codes, "ptx")
  if narrowed and cubins ~= "" then
    return ("has no kernel for that architecture; it has code for %s%s"):format(
      cubins,
      ptx ~= "" and ", and PTX for " .. ptx or ""
    )
  elseif cubins == "" and ptx ~= "" then
    return ("holds only PTX (%s), which has no registers until it is compiled; build it with -arch=sm_XY"):format(
      ptx
    )
  end
  return #codes == 0 and "holds no CUDA code"
    or cubins == "" and "holds only code for the link-time optimizer; inspect what it is linked into"
    or "holds CUDA code, but no kernel"
end

---@param path string for messages
---@param input string|file* its bytes, or the open file
---@param sms table<integer, true>? the only architectures to unpack, as 90
---@return occlua.Found
function binary.read(path, input, sms)
  local lists, codes = native.kernels(input, system.cores(), sms)
  if not lists then
    problem.raise("%s is cut short or damaged, or of a kind that can't be read: %s", path, codes)
  end
  if lists.code[1] and not codes[lists.code[#lists.code]].linked then -- such rows come last
    problem.note(
      "%s holds relocatable code, whose figures the linker may still raise; inspect what it is linked into",
      path
    )
  end
  return { count = #lists.symbol, lists = lists, why = why_none(codes, sms ~= nil) }
end

return binary
