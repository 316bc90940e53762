-- What a kernel's source suggests about its launch. This is a reading of the text, for guesses only.
local mentions = require("occlua.compile.sources").mentions
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local tables = require "occlua.base.tables"

local outline = {}

---@class occlua.Outline
---@field parameters string[] their names, where the definition was found
---@field rank integer the dimensions of the grid that it uses
---@field block_rank integer and those of a block
---@field fixed_block boolean whether it is written for one size of block, as it never asks for the size
---@field per_row boolean whether a block takes a row, as its index is scaled by a parameter or by nothing
---@field dynamic_smem boolean whether it has `extern __shared__` memory
---@field macros { name: string, value: integer }[] the numbers that it depends on, and that a plan can set
---@field constants { name: string, type: string }[] the `__constant__` variables that it reads, and that start empty

---@param text string
---@return string
local function without_comments(text) return (text:gsub("\\\r?\n", " "):gsub("/%*.-%*/", " "):gsub("//[^\n]*", "")) end

---@param text string
---@param stem string the kernel's name, without its namespace and template arguments
---@param count integer of its parameters
---@return string[] parameters
---@return string? definition
local function find_definition(text, stem, count)
  for head, list, body in text:gmatch("__global__([^;{]-)%f[%w_]" .. stem .. "%s*(%b())%s*(%b{})") do
    local declarations = names.split(list:sub(2, -2))
    if #declarations == count then
      return tables.map(declarations, function(declaration)
        return declaration:gsub("=.*", ""):gsub("%b[]", ""):match "[%s*&]([%a_][%w_]*)%s*$" or ""
      end), head .. list .. body
    end
  end
  return {}
end

---Adds the definitions of the macros, constants and device functions that the code names, and of those that they name.
---@param code string
---@param text string
---@return string
local function with_helpers(code, text)
  local helpers = {}
  for name, definition in text:gmatch "#%s*define%s+([%w_]+)([^\n]*)" do
    helpers[name] = (helpers[name] or "") .. definition .. "\n"
  end
  for name, body in text:gmatch "__device__[^;{}()]-([%w_]+)%s*%b()%s*(%b{})" do
    helpers[name] = (helpers[name] or "") .. body
  end
  for name, value in text:gmatch "%f[%w_]const%a*%s[%w_%s]-([%w_]+)%s*=([^;{}]*);" do
    helpers[name] = (helpers[name] or "") .. value .. "\n"
  end
  for name, body in text:gmatch "struct%s+([%w_]+)%s*(%b{})" do
    helpers[name] = (helpers[name] or "") .. body
  end
  local pieces = { code }
  for _, piece in ipairs(pieces) do
    for word in piece:gmatch "[%a_][%w_]*" do
      pieces[#pieces + 1], helpers[word] = helpers[word], nil
    end
  end
  return table.concat(pieces, "\n")
end

---@param code string
---@param variable string
---@return integer
local function rank_of(code, variable)
  return code:find(variable .. "%s*%.%s*z") and 3 or code:find(variable .. "%s*%.%s*y") and 2 or 1
end

---@param code string
---@param parameters string[]
---@return boolean
local function takes_rows(code, parameters)
  local tight, is_parameter = code:gsub("%s", ""), lists.positions(parameters)
  local factor = tight:match "blockIdx%.x%*([%w_]+)" or tight:match "([%w_.]+)%*blockIdx%.x"
  return factor and is_parameter[factor] ~= nil or not factor and tight:find "=blockIdx%.x[;,]" ~= nil
end

---@param kernel occlua.Kernel
---@param files table<string, string> the texts that its compile read, by path
---@param defines table<string, string> of that compile
---@return occlua.Outline
function outline.read(kernel, files, defines)
  local texts = tables.map(maps.keys(files), function(path) return without_comments(files[path]) end)
  local text, stem = table.concat(texts, "\n"), names.parts(kernel.name):gsub("%b<>$", ""):match "[%w_]*$"
  local parameters, definition = find_definition(text, stem, #kernel.parameter_sizes)
  local code, macros, constants = with_helpers(definition or "", text), {}, {}
  local function add_macro(name, value)
    if name:find "^[%w_]+$" and mentions(code, name) and not macros[name] and math.tointeger(value) then
      macros[#macros + 1], macros[name] = { name = name, value = math.tointeger(value) }, true
    end
  end
  for name, value in text:gmatch "#%s*ifndef%s+([%w_]+)%s*#%s*define%s+%1[ \t]+%(?(%d+)%)?[ \t\r]*\n" do
    add_macro(name, value)
  end
  for _, name in ipairs(maps.keys(defines)) do
    add_macro(name, defines[name])
  end
  for declaration, ending in text:gmatch "__constant__([^;=]*)([;=])" do
    local declared, name = declaration:gsub("%b[]", ""):gsub("__device__", ""):match "^%s*(.-)%s+([%w_]+)%s*$"
    if name and ending == ";" and mentions(code, name) then
      constants[#constants + 1] = { name = name, type = declared }
    end
  end
  return {
    parameters = parameters,
    rank = rank_of(code, "blockIdx"),
    block_rank = rank_of(code, "threadIdx"),
    fixed_block = mentions(code, "threadIdx") and not mentions(code, "blockDim"),
    per_row = takes_rows(code, parameters),
    dynamic_smem = code:find "extern%s+__shared__" ~= nil,
    macros = lists.concat(macros),
    constants = constants,
  }
end

return outline
