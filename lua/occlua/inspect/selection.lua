-- The kernels of an input that the options of occ.inspect ask for.
local archs = require "occlua.code.archs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local tables = require "occlua.base.tables"

local selection = {}

---@param pattern string
---@return fun(name: string): any
local function matcher(pattern)
  local glob = pattern:find "[*?]"
    and pattern:gsub("%p", function(mark) return ({ ["*"] = ".-", ["?"] = "." })[mark] or ("%" .. mark) end)
  return function(name)
    local valid, found = pcall(string.find, name, pattern)
    return (name:gsub(" ", "")):find((pattern:gsub(" ", "")), 1, true)
      or valid and found and not pattern:find "%w%*"
      or glob and name:find((glob:gsub("^%.%-", "")))
  end
end

---@param found occlua.Found
---@param given table checked options
---@return integer[] rows that the options ask for
function selection.rows(found, given)
  local vectors, rows, best = found.lists, {}, {}
  local named = given.kernel and maps.memo(matcher(given.kernel))
  local fits = maps.memo(function(arch)
    local listed = not given.arch
      or tables.map(
        given.arch,
        function(wanted) return arch == wanted or arch:sub(1, -2) == wanted and arch:find "%a$" end
      )[1]
    return listed and (not given.device or archs.fit(arch, given.device.arch or arch))
  end)
  if not (given.kernel or given.arch or given.device) then
    return found.count > 0 and require("occlua.native.sweep").range(1, 1, found.count) or {}
  end
  for row = 1, found.count do
    local arch, symbol = vectors.arch[row], vectors.symbol[row]
    if (not arch or fits[arch]) and (not named or named[vectors.name[row]] or named[symbol]) then
      rows[#rows + 1] = row
      best[symbol] = given.device and arch and math.max(best[symbol] or 0, fits[arch]) or best[symbol]
    end
  end
  return given.device
      and lists.filter(
        rows,
        function(row) return not vectors.arch[row] or fits[vectors.arch[row]] == best[vectors.symbol[row]] end
      )
    or rows
end

---@param found occlua.Found
---@param given table
---@return string
function selection.why_none(found, given)
  if found.count == 0 then
    return found.why --[[@as string]]
  elseif given.kernel and #selection.rows(found, maps.merge(given, { kernel = false })) > 0 then
    local known = lists.distinct(tables.map(lists.distinct(found.lists.name), names.brief))
    return ("has no kernel that matches '%s'%s"):format(
      given.kernel,
      #known <= 50 and require("occlua.base.suggest").hint(given.kernel, known) or ""
    )
  end
  local present = lists.distinct(tables.map(found.lists.arch, tostring))
  return "has no kernel for that architecture; it has code for " .. table.concat(present, ", ")
end

return selection
