-- One kernel of a file, as the command line names it.
local devices = require "occlua.devices"
local files = require "occlua.base.files"
local inspect = require "occlua.inspect"
local judge = require "occlua.inspect.judge"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

local named = {}

---Both a path and a kernel's name may have colons.
---@param reference string
---@return string path
---@return string? name
local function split(reference)
  local path, wanted = reference, nil
  for colon in reference:gmatch "():" do
    if not files.kind(path) or not wanted and files.kind(reference:sub(1, colon - 1)) then
      path, wanted = reference:sub(1, colon - 1), reference:sub(colon + 1)
    end
    if path == "-" or files.kind(path) then
      break
    end
  end
  return path ~= "-" and not files.kind(path) and reference:match "^[^:]*" or path, wanted
end

---@param reference string "FILE:NAME", or a file with one kernel
---@param given occlua.InspectOptions?
---@return table row
function named.kernel(reference, given)
  local path, wanted = split(reference)
  if wanted and wanted:find "<" and paths.extension_of(path):find "^cuh?$" then -- it may have to be instantiated
    local chosen = maps.pick(given or {}, inspect.COMPILE_KEYS)
    chosen.file, chosen.kernel, chosen.device =
      path, wanted, given and given.device or devices.local_device() or "9.0"
    local kernel = require("occlua.compile").compile(chosen)
    return maps.merge(kernel, judge.kernel(devices.resolve(chosen.device), kernel))
  end
  local rows, by_symbol = {}, {}
  for row in inspect.inspect(path, given):rows() do
    rows[#rows + 1], by_symbol[row.symbol] =
      not by_symbol[row.symbol] and row or nil, lists.concat(by_symbol[row.symbol], { row })
  end
  local matches = wanted and names.match(wanted, rows) or rows --[=[@as table[]]=]
  if #matches ~= 1 then
    problem.raise(
      "%s",
      (require("occlua.compile.explain").no_kernel(path, wanted, rows):gsub("%(kernel = .-%)", "as FILE:NAME"))
    )
  end
  local variants = by_symbol[matches[1].symbol]
  if variants[1].arch ~= variants[#variants].arch then
    problem.raise(
      "%s has that kernel for %s; choose with --device",
      path,
      table.concat(tables.map(variants, function(row) return row.arch end), ", ")
    )
  end
  return variants[1]
end

return named
