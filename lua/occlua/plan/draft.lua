-- occ.draft: a starting plan, written from a kernel's signature and from what its source suggests.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local outlines = require "occlua.plan.outline"
local paths = require "occlua.base.paths"
local requests = require "occlua.compile.request"
local scripts = require "occlua.base.scripts"
local sources = require "occlua.compile.sources"
local tables = require "occlua.base.tables"
local types = require "occlua.data.types"
local values = require "occlua.base.values"

local draft = {}

local HEAD = [[
-- A starting plan. The sizes, the numbers and the launch are guesses from the kernel's source: make them yours.
local occ = require "occlua"
%s
return {
%s}
]]
-- Several sizes are taken for the sides of a square or a cube, so that their product stays inside the buffers.
local SIZES = {
  "local n = 1 << 20\n",
  "local side = 1024\nlocal n = side * side\n",
  "local side = 128\nlocal n = side * side * side\n",
}
local BLOCKS = {
  { { 64 }, { 128 }, { 256 }, { 512 }, { 1024 } },
  { { 8, 8 }, { 16, 8 }, { 16, 16 }, { 32, 8 }, { 32, 16 }, { 32, 32 } },
  { { 4, 4, 4 }, { 8, 4, 4 }, { 8, 8, 4 }, { 32, 4, 2 }, { 8, 8, 8 } },
}
local PAIRS = { __half2 = "__half", __nv_bfloat162 = "__nv_bfloat16" }

---@param value any
---@return string
local function as_lua(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local is_list = lists.is_list(value)
  local items = tables.map(maps.keys(value), function(key)
    local is_name = not is_list and key:find "^[%w_]+$" and load("local " .. key) -- and no keyword
    return (is_list and "" or is_name and key .. " = " or ("[%q] = "):format(key)) .. as_lua(value[key])
  end)
  return "{ " .. table.concat(items, ", ") .. " }"
end

---Integers wider than a byte are zeros, as they may be indices.
---@param element string its type
---@param count fun(kind: occlua.Type?, lanes: integer): string|integer
---@return string expression
local function recipe_for(element, count)
  local kind, lanes = types.of_pointee(element)
  local pair = PAIRS[element:match "^[%w_]*"]
  if pair then
    kind, lanes = types.of_c(pair), 2
  end
  local make = kind and (not kind.least or kind.name == "u8") and "random" or "zeros"
  return ("occ.%s(%q, %s)"):format(make, kind and kind.name or "u8", count(kind, lanes))
end

---@param declared string a parameter's type
---@return boolean
local function is_size(declared)
  local scalar = types.of_c(declared)
  return scalar ~= nil and scalar.least ~= nil and scalar.size >= 4
end

---@param declared string a parameter's type
---@param bytes integer
---@param size string the variable to give a size
---@return string expression
local function argument_for(declared, bytes, size)
  local target, scalar = types.target_of(declared), types.of_c(declared)
  if target then
    local function count(kind, lanes) return not kind and "16 * n" or lanes > 1 and lanes .. " * n" or "n" end
    return recipe_for(target, count)
  elseif scalar then
    return not scalar.least and "1.0" or is_size(declared) and size or "1"
  end
  return declared == "bool" and "true" or ('occ.struct { { "u8", { %s } } }'):format(("0"):rep(bytes, ", "))
end

---@param kernel occlua.Kernel
---@param outline occlua.Outline
---@param size string
---@return string lines
local function write_args(kernel, outline, size)
  local lines = {}
  for i, bytes in ipairs(kernel.parameter_sizes) do
    local declared = (kernel.parameter_types or {})[i] or "unknown"
    local remark = (declared .. " " .. (outline.parameters[i] or "")):gsub(" $", "")
    local argument = argument_for(declared, bytes, size)
    local is_blank = argument:find "^occ.struct" or argument:find "^occ.zeros" and declared:find " const%*"
    lines[i] = ("    %s, -- %s%s\n"):format(argument, remark, is_blank and ": all zeros, so give it real values" or "")
  end
  return ("  args = {\n%s  },\n"):format(table.concat(lines))
end

---@param kernel occlua.Kernel
---@param outline occlua.Outline
---@return string line
local function write_symbols(kernel, outline)
  local demangle, sizes = require("occlua.native.binary").demangle, {}
  for symbol, bytes in pairs(kernel.code.variables) do
    sizes[demangle(symbol):match "[%w_]*$"] = bytes
  end
  local entries = tables.map(outline.constants, function(constant)
    local bytes = sizes[constant.name]
    local function count(kind) return bytes // (kind and kind.size or 1) end
    return bytes and ("%s = %s"):format(constant.name, recipe_for(constant.type, count))
  end)
  return #entries > 0 and ("  symbols = { %s },\n"):format(table.concat(entries, ", ")) or ""
end

---@param outline occlua.Outline
---@return string[]? sides the macros that say what block the kernel is compiled for
local function block_macros(outline)
  local sides, single = {}, nil
  for _, macro in ipairs(outline.macros) do
    local name = macro.name:lower():gsub("_", "")
    local stem, axis = name:match "^(.-)([xyz]?)$"
    if stem == "block" or stem == "blocksize" or stem == "blockdim" or stem == "b" and axis ~= "" then
      sides[("xyz"):find(axis ~= "" and axis or "x")], single = "p." .. macro.name, axis == "" and "p." .. macro.name
    elseif name == "threads" or name == "numthreads" or name == "threadsperblock" then
      sides[1] = "p." .. macro.name
    end
  end
  for i = 2, outline.block_rank do
    sides[i] = sides[i] or single or "1"
  end
  return sides[1] and table.move(sides, 1, outline.block_rank, 1, {})
end

---@param kernel occlua.Kernel
---@param rank integer
---@return occlua.Shape[] blocks that it can launch with
---@return occlua.Shape usual the one for the reference
local function blocks_for(kernel, rank)
  local bound, usual = kernel.max_threads or 1024, nil
  local blocks = lists.filter(BLOCKS[rank], function(block) return values.volume(block) <= bound end)
  if kernel.required_block or #blocks == 0 or rank == 1 and blocks[#blocks][1] < bound then
    blocks = kernel.required_block and { kernel.required_block } or lists.concat(blocks, { { bound } })
  end
  for i, block in ipairs(blocks) do
    local threads = values.volume(block)
    blocks[i] = rank == 1 and threads or table.move({ values.sides(block) }, 1, rank, 1, {})
    usual = (not usual or threads <= 256 and threads > values.volume(usual)) and blocks[i] or usual
  end
  return blocks, usual
end

---@param items string[]
---@return string
local function as_shape(items) return #items == 1 and items[1] or "{ " .. table.concat(items, ", ") .. " }" end

---@param key string
---@param fields string[]
---@return string lines with a function of the parameters that returns those
local function as_function(key, fields)
  local line = ("  %s = function(p) return { %s } end,\n"):format(key, table.concat(fields, ", "))
  local tall = "  %s = function(p)\n    return {\n      %s,\n    }\n  end,\n"
  return #line <= 100 and line or tall:format(key, table.concat(fields, ",\n      "))
end

---@param outline occlua.Outline
---@param macros string[]? the block's sides, unless it is a parameter
---@return string line
local function write_launch(outline, macros)
  local sides, grid = macros or {}, {}
  for i = 1, macros and 0 or outline.block_rank do
    sides[i] = outline.block_rank == 1 and "p.block" or ("p.block[%d]"):format(i)
  end
  for i = 1, outline.rank do
    local extent = outline.rank == 1 and "n" or "side"
    grid[i] = outline.per_row and "side" or sides[i] and ("math.ceil(%s / %s)"):format(extent, sides[i]) or extent
  end
  local keys = tables.compact {
    macros and "block = " .. as_shape(sides) or false,
    "grid = " .. as_shape(grid),
    outline.dynamic_smem and "dynamic_smem = 8 * " .. table.concat(sides, " * "),
  }
  return as_function("launch", keys)
end

---@param kernel occlua.Kernel
---@param outline occlua.Outline
---@param defines table<string, string> the user's; those that become parameters are taken out
---@return string lines with `over`, `defines` and `launch`
---@return table reference
local function write_space(kernel, outline, defines)
  local over, reference, passed, macros = {}, {}, {}, block_macros(outline)
  for _, macro in ipairs(outline.macros) do
    local name = macro.name
    reference[name], defines[name] = math.tointeger(defines[name]) or defines[name] or macro.value, nil
    over[#over + 1] = ("    %s = { %s }, -- add values to try\n"):format(name, as_lua(reference[name]))
    passed[#passed + 1] = ("%s = p.%s"):format(name, name)
    passed.by_function = passed.by_function or not requests.is_define(name)
  end
  if not macros then
    local blocks, usual = blocks_for(kernel, outline.block_rank)
    local remark = outline.fixed_block and " -- it never reads blockDim: give the block that it is written for" or ""
    over[#over + 1] = ("    block = %s,%s\n"):format(as_lua(outline.fixed_block and { usual } or blocks), remark)
    reference.block = usual
  end
  local stated = next(defines) and ("  defines = %s,\n"):format(as_lua(defines)) or ""
  if passed.by_function then -- only a name with a capital is passed by itself
    passed[#passed + 1] = next(defines) and as_lua(defines):sub(3, -3)
    stated = as_function("defines", passed)
  end
  return ("  over = {\n%s  },\n%s%s"):format(table.concat(over), stated, write_launch(outline, macros)), reference
end

---@param checked occlua.CompileOptions
---@param kernel occlua.Kernel
---@param folder string
---@return string lines with the options of the compile, but for its defines
local function write_compile(checked, kernel, folder)
  local function from_plan(path) return paths.relative(files.locate(path, { ".", scripts.folder() }), folder) end
  local stated = maps.merge(checked, {
    file = from_plan(checked.file),
    kernel = checked.kernel or names.parts(kernel.name),
    include = checked.include and tables.map(checked.include --[[@as table]], from_plan),
    compile_commands = checked.compile_commands and from_plan(checked.compile_commands),
  })
  stated.device, stated.defines = nil, nil
  return table.concat(tables.map(maps.keys(stated), function(key)
    local remark = key == "kernel" and stated.kernel:find "<" and " -- {NAME} here takes a parameter's value" or ""
    return ("  %s = %s,%s\n"):format(key, as_lua(stated[key]), remark)
  end))
end

---A starting plan, from a kernel's signature.
---@param given occlua.CompileOptions
---@param folder string? where the plan will lie; the current folder by default
---@return string plan as Lua source
function draft.write(given, folder)
  local checked = options.read("occ.draft", requests.checks, given, { "file" })
  folder = options.value("occ.draft", values.word, folder or ".")
  local device = checked.device or require("occlua.devices").local_device() or "9.0"
  local kernel = require("occlua.compile").compile(maps.merge(checked, { device = device }))
  local request = requests.new(checked, { ".", scripts.folder() }, kernel.arch)
  local outline = outlines.read(kernel, request.kind == "source" and sources.read(request).texts or {}, request.defines)
  local extents = math.max(outline.rank, #lists.filter(kernel.parameter_types or {}, is_size) > 1 and 2 or 1)
  outline.per_row = outline.per_row and outline.rank == 1 and extents == 2
  local space, reference = write_space(kernel, outline, maps.merge(checked.defines))
  local args = write_args(kernel, outline, extents == 1 and "n" or "side")
  local check = args:find "%*" and ("  check = { reference = %s },\n"):format(as_lua(reference)) or ""
  local parts = { write_compile(checked, kernel, folder), space, args, write_symbols(kernel, outline), check }
  return HEAD:format(SIZES[extents], table.concat(parts))
end

return draft
