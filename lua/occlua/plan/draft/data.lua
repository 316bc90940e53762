-- The `args` and `symbols` of a drafted plan, from the types of a kernel's parameters and constants. What it writes
-- refers to the draft's variables `n`, the elements of a buffer, and `side`.
local binary = require "occlua.native.binary"
local lists = require "occlua.base.lists"
local syntax = require "occlua.plan.draft.syntax"
local types = require "occlua.data.types"

local data = {}

-- The types that hold two 16-bit floats, and the type of each half.
local PAIRS = { __half2 = "__half", __nv_bfloat162 = "__nv_bfloat16" }
local BYTES_OF_UNKNOWN = 16 -- guessed for an element of a type such as a struct

---@param declared string the C++ type of a buffer's elements
---@return occlua.Type? kind nil for one such as a struct
---@return integer lanes
local function element_of(declared)
  local half = PAIRS[declared:match "^[%w_]*"]
  if half then
    return types.of_c(half), 2
  end
  return types.of_pointee(declared)
end

---Floats and bytes are random. Wider integers are zeros, as they may be indices, and so is a type that isn't known.
---@param kind occlua.Type?
---@param count string|integer of elements, or of bytes where there is no kind
---@return string expression
local function recipe(kind, count)
  if not kind then
    return ('occ.zeros("u8", %s)'):format(count)
  elseif kind.least and kind.name ~= "u8" then
    return ("occ.zeros(%q, %s)"):format(kind.name, count)
  end
  return ("occ.random(%q, %s)"):format(kind.name, count)
end

---@param target string the type that a parameter points at
---@return string expression
local function buffer_of(target)
  local kind, lanes = element_of(target)
  if not kind then
    return recipe(nil, BYTES_OF_UNKNOWN .. " * n")
  elseif lanes > 1 then
    return recipe(kind, lanes .. " * n")
  end
  return recipe(kind, "n")
end

---@param declared string a parameter's type
---@return boolean whether it is an integer that is wide enough to be a size
local function is_size(declared)
  local scalar = types.of_c(declared)
  return scalar ~= nil and scalar.least ~= nil and scalar.size >= 4
end

---@param kernel occlua.Kernel
---@return integer count of its parameters that may be sizes
function data.count_sizes(kernel) return #lists.filter(kernel.parameter_types or {}, is_size) end

---@param declared string a parameter's type
---@param bytes integer its size
---@param size_variable string the variable to give a size
---@return string expression
local function argument_for(declared, bytes, size_variable)
  local target = types.target_of(declared)
  local scalar = types.of_c(declared)
  if target then
    return buffer_of(target)
  elseif is_size(declared) then
    return size_variable
  elseif scalar then
    return scalar.least and "1" or "1.0"
  elseif declared == "bool" then
    return "true"
  end
  return ('occ.struct { { "u8", { %s } } }'):format(("0"):rep(bytes, ", "))
end

---@param argument string an expression
---@param declared string its parameter's type
---@return boolean whether the kernel would read nothing but zeros from it
local function is_blank_input(argument, declared)
  if argument:find "^occ%.struct" then
    return true
  end
  return argument:find "^occ%.zeros" ~= nil and declared:find " const%*" ~= nil
end

---@param kernel occlua.Kernel
---@param outline occlua.Outline
---@param size_variable string
---@return string lines with `args`, each with its parameter as a comment
function data.write_args(kernel, outline, size_variable)
  local parameter_types = kernel.parameter_types or {}
  local lines = {}
  for i, bytes in ipairs(kernel.parameter_sizes) do
    local declared = parameter_types[i] or "unknown"
    local name = outline.parameters[i] or ""
    local argument = argument_for(declared, bytes, size_variable)
    local remark = declared
    if name ~= "" then
      remark = remark .. " " .. name
    end
    if is_blank_input(argument, declared) then
      remark = remark .. ": all zeros, so give it real values"
    end
    lines[i] = ("    %s, -- %s\n"):format(argument, remark)
  end
  return ("  args = {\n%s  },\n"):format(table.concat(lines))
end

---@param kernel occlua.Kernel
---@param outline occlua.Outline
---@return string line with `symbols`; empty if the kernel reads no constant that needs filling
function data.write_symbols(kernel, outline)
  local sizes = {}
  for symbol, bytes in pairs(kernel.code.variables) do
    local name = binary.demangle(symbol):match "[%w_]*$"
    sizes[name] = bytes
  end
  local fields = {}
  for _, constant in ipairs(outline.constants) do
    local bytes = sizes[constant.name]
    if bytes then
      local kind = element_of(constant.type)
      local element_size = kind and kind.size or 1
      table.insert(fields, ("%s = %s"):format(constant.name, recipe(kind, bytes // element_size)))
    end
  end
  if #fields == 0 then
    return ""
  end
  return ("  symbols = %s,\n"):format(syntax.braced(fields))
end

return data
