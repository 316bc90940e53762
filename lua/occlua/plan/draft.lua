-- occ.draft: a starting plan, written from a kernel's signature.
local names = require "occlua.compile.names"
local options = require "occlua.options"
local requests = require "occlua.compile.request"
local tables = require "occlua.tables"
local types = require "occlua.gpu.types"

local draft = {}

local TEMPLATE = [[
-- A starting plan. The sizes, the numbers and the grid are guesses from the kernel's signature: make them yours.
local occ, n = require "occlua", 1 << 20

return {
%s  over = { block = { %s } },
  launch = function(p) return { grid = math.ceil(n / p.block) } end,
  args = {
%s  },
  check = %s,
}
]]

---@param declared string a parameter's type
---@param size integer its bytes
---@return string expression
local function argument_for(declared, size)
  local target = declared:gsub(" restrict$", ""):gsub(" const$", ""):match "^(.*)%*$"
  local scalar = types.of_c(declared)
  if target then
    local kind, lanes = types.of_pointee(target)
    local count = kind and (lanes > 1 and lanes .. " * n" or "n") or "16 * n"
    return ("occ.%s(%q, %s)"):format(
      kind and not kind.least and "random" or "zeros",
      kind and kind.name or "u8",
      count
    )
  elseif scalar then
    return not scalar.least and "1.0" or scalar.size >= 4 and "n" or "1"
  end
  return declared == "bool" and "true" or ('occ.struct { { "u8", { %s } } }'):format(("0"):rep(size, ", "))
end

---@param value any
---@return string
local function as_lua(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local is_list = tables.is_list(value)
  local items = tables.map(
    tables.keys(value),
    function(key) return (is_list and "" or ("[%q] = "):format(key)) .. as_lua(value[key]) end
  )
  return "{ " .. table.concat(items, ", ") .. " }"
end

---A starting plan, from a kernel's signature.
---@param given occlua.CompileOptions
---@param folder string? where the plan will lie; the current folder by default
---@return string plan as Lua source
function draft.write(given, folder)
  local checked = options.read("occ.draft", requests.checks, given, { "file" })
  local device = checked.device or require("occlua.gpu").like() or "9.0"
  local kernel = require("occlua.compile").compile(tables.merge(checked, { device = device }))
  local system, files = require "occlua.native.system", require "occlua.files"
  local home = (system.realpath(options.value("occ.draft", require("occlua.values").word, folder or ".")) or "")
    .. "/"
  local function from_plan(path)
    local whole = system.realpath(files.locate(path, { ".", files.script_folder() })) or path
    return whole:sub(1, #home) == home and whole:sub(#home + 1) or whole
  end
  local stated = tables.merge(checked, {
    file = from_plan(checked.file),
    kernel = checked.kernel or names.parts(kernel.name),
    include = checked.include and tables.map(checked.include, from_plan),
    compile_commands = checked.compile_commands and from_plan(checked.compile_commands),
  })
  stated.device = nil
  local keys = tables.map(
    tables.keys(stated),
    function(key) return ("  %s = %s,\n"):format(key, as_lua(stated[key])) end
  )
  local args, bound = {}, kernel.max_threads or 1024
  for i, size in ipairs(kernel.parameter_sizes) do
    local declared = (kernel.parameter_types or {})[i] or "unknown"
    args[i] = ("    %s, -- %s\n"):format(argument_for(declared, size), declared)
  end
  local blocks =
    tables.join(tables.filter({ 64, 128, 256, 512 }, function(block) return block < bound end), { bound })
  local check = table.concat(args):find "%*" and ("{ reference = { block = %d } }"):format(math.min(bound, 256))
    or "nil"
  return TEMPLATE:format(table.concat(keys), table.concat(blocks, ", "), table.concat(args), check)
end

return draft
