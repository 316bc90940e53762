-- Which arithmetic units a kernel's PTX uses. Where it uses several, the fastest counts, so that its rate is set
-- against a peak that it can't pass.
local lists = require "occlua.base.lists"
local text = require "occlua.base.text"

local arithmetic = {}

---"none" is for a kernel that computes in no float, such as one that clears a result.
---@alias occlua.Arithmetic "none"|"f64"|"f32"|"f16"|"tensor_f64"|"tensor_tf32"|"tensor_f16"|"tensor_8"|"tensor_4"

---The fastest first. Each has the patterns of the types in a matrix instruction's name.
local MATRIX_UNITS = {
  { name = "tensor_4", types = { "%.[su]4%f[%W]", "%.b1%f[%W]", "%.e2m1", "xf4" } },
  { name = "tensor_8", types = { "%.[su]8%f[%W]", "%.e4m3", "%.e5m2", "::i8", "f8f6f4" } },
  { name = "tensor_f16", types = { "f16", "%.f32%.f32$" } }, -- wmma names only its accumulators where it takes halves
  { name = "tensor_tf32", types = { "tf32" } },
  { name = "tensor_f64", types = { "%.f64" } },
}

---@param code string
---@return occlua.Arithmetic? unit
local function matrix_unit(code)
  local opcodes = {}
  for opcode in code:gmatch "mma[._]%S*" do
    if not text.matches_any(opcode, { "^mma%.load", "^mma%.store" }) then
      table.insert(opcodes, opcode)
    end
  end
  local unit = lists.find(MATRIX_UNITS, function(candidate)
    return lists.any(opcodes, function(opcode) return text.matches_any(opcode, candidate.types) end)
  end)
  return unit and unit.name
end

---@param code string
---@param float string a pattern for a type
---@return boolean whether it adds or multiplies in that type
local function computes_in(code, float)
  local function has(operation) return code:find(operation .. "[%l.]*%." .. float) ~= nil end
  return has "fma" or has "mul" or has "add"
end

---@param code string the PTX of a kernel and of what it calls
---@return occlua.Arithmetic
function arithmetic.of(code)
  -- The plain searches spare most kernels the slow ones.
  local matrix = code:find("mma", 1, true) and matrix_unit(code)
  if matrix then
    return matrix
  elseif code:find("f16", 1, true) and computes_in(code, "b?f16") then
    return "f16"
  elseif computes_in(code, "f32") then
    return "f32"
  elseif computes_in(code, "f64") then
    return "f64"
  end
  return "none"
end

local SLOWEST_FIRST =
  lists.positions { "none", "f64", "tensor_f64", "f32", "f16", "tensor_tf32", "tensor_f16", "tensor_8", "tensor_4" }

---@param used occlua.Arithmetic[] by several kernels
---@return occlua.Arithmetic?
function arithmetic.fastest(used)
  return lists.least(used, 1, function(name) return -SLOWEST_FIRST[name] end)[1]
end

return arithmetic
