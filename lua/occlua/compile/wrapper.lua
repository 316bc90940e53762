-- The unit that is really compiled. It includes the user's file, which so stays as it is, and then
-- names the wanted kernels: that instantiates templates, and puts the types of their parameters, and
-- their own names, into symbols that can be demangled.
local binary = require "occlua.native.binary"
local names = require "occlua.code.names"

local wrapper = {}

---Errors in this file come from a kernel's name, and not from the user's source.
wrapper.NAME = "occlua_kernel_names"

-- Every name is prefixed, as the user's macros are in force. An enum is passed as its integer.
local PROBES = [[
template <class occlua_T, bool = __is_enum(occlua_T)> struct occlua_plain { typedef occlua_T occlua_type; };
template <class occlua_T> struct occlua_plain<occlua_T, true> { typedef __underlying_type(occlua_T) occlua_type; };
template <class occlua_F> struct occlua_call;
template <class... occlua_T> struct occlua_call<void (*)(occlua_T...)> {
  typedef void occlua_type(typename occlua_plain<occlua_T>::occlua_type...);
};
template <int, class> __global__ void occlua_signature() {}
template <int, class occlua_F, occlua_F> __global__ void occlua_address() {}
]]

-- Keeps the first argument of every __launch_bounds__, and a third. The extra level expands a macro
-- that stands for several arguments.
local BOUNDS = [[
#undef __launch_bounds__
#define __launch_bounds__(...) occlua_bounds(__VA_ARGS__, occlua_three, occlua_two, occlua_two, )(__VA_ARGS__, )
#define occlua_bounds(a, b, c, chosen, ...) chosen
#define occlua_two(threads, ...) __attribute__((launch_bounds(threads, %d)))
#define occlua_three(threads, blocks, cluster, ...) __attribute__((launch_bounds(threads, %d, cluster)))
]]
local FIXED_BOUNDS = [[
#undef __launch_bounds__
#define __launch_bounds__(...) __attribute__((launch_bounds(%d, %d)))
]]

---@class occlua.Unit
---@field text string
---@field expressions string[] that have to be instantiated: for each kernel, itself, its types and its name

---@param include string the path of the user's file
---@param kernels string[]
---@param min_blocks integer?
---@param max_threads integer? to use in place of each launch bound's own
---@return occlua.Unit
function wrapper.unit(include, kernels, min_blocks, max_threads)
  local bounds = max_threads and FIXED_BOUNDS:format(max_threads, min_blocks)
    or min_blocks and BOUNDS:format(min_blocks, min_blocks)
    or ""
  local expressions = {}
  for i, kernel in ipairs(kernels) do
    table.move({
      "&" .. kernel,
      ("&occlua_signature<%d, occlua_call<decltype(&%s)>::occlua_type>"):format(i, kernel),
      ("&occlua_address<%d, decltype(&%s), &%s >"):format(i, kernel, kernel),
    }, 1, 3, #expressions + 1, expressions)
  end
  local text = ('%s#include %s\n#line 1 "%s"\n%s'):format(
    bounds, (include:find '"' and "<%s>" or '"%s"'):format(include), wrapper.NAME,
    #kernels > 0 and PROBES or ""
  )
  return { text = text, expressions = expressions }
end

---@class occlua.Probed
---@field name string?
---@field types string[]?

---Takes the probes out of a cubin's kernels, and reads them.
---@param kernels { symbol: string }[]
---@return table[] users the other kernels, each with its `name`
---@return table<integer, occlua.Probed> probed by the place of the kernel in the request
function wrapper.read(kernels)
  local users, probed = {}, {}
  for _, kernel in
    ipairs(kernels --[=[@as table[]]=])
  do
    kernel.name = binary.demangle(kernel.symbol)
    local probe, place, rest = kernel.name:match "^void occlua_(%a+)<(%d+), (.*)>%(%)$"
    if probe then
      place, rest = tonumber(place) or 0, rest:gsub("%s+$", "")
      probed[place] = probed[place] or {}
      if probe == "signature" then
        probed[place].types = select(2, names.parts(rest))
      else
        local address = rest:match ", &(.*)$" or ""
        probed[place].name = address:match "^%b()$" and address:sub(2, -2) or address
      end
    else
      users[#users + 1] = kernel
    end
  end
  return users, probed
end

return wrapper
