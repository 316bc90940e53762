-- The kernels of an input that the options `kernel`, `arch` and `device` of occ.inspect ask for. A kernel whose
-- architecture isn't recorded passes the last two.
local archs = require "occlua.code.archs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local native = require "occlua.native.sweep"
local suggest = require "occlua.base.suggest"

local selection = {}

local MOST_NAMES_TO_HINT = 50
local WILDCARDS = { ["*"] = ".-", ["?"] = "." }

---@param glob string
---@return string pattern in Lua's syntax, which may match anywhere in a name
local function pattern_of_glob(glob)
  local pattern = glob:gsub("%p", function(mark) return WILDCARDS[mark] or ("%" .. mark) end)
  return (pattern:gsub("^%.%-", "")) -- a wildcard at the start only slows the search
end

---@param name string
---@param pattern string that may be malformed
---@return boolean
local function holds_pattern(name, pattern)
  local is_valid, position = pcall(string.find, name, pattern)
  return is_valid and position ~= nil
end

---@param wanted string text, a Lua pattern or a glob
---@return fun(name: string): boolean matches whether a name holds it, in any of those three meanings
local function matcher(wanted)
  local unspaced = wanted:gsub(" ", "")
  local may_be_pattern = not wanted:find "%w%*" -- "gemm*" is a glob, and doesn't mean "gem"
  local glob_pattern = wanted:find "[*?]" and pattern_of_glob(wanted)
  return function(name)
    if name:gsub(" ", ""):find(unspaced, 1, true) then
      return true
    elseif may_be_pattern and holds_pattern(name, wanted) then
      return true
    end
    return glob_pattern ~= nil and name:find(glob_pattern) ~= nil
  end
end

---@param kernels occlua.KernelColumns
---@param rows integer[]
---@param wanted string
---@return integer[] rows whose name or symbol matches
local function with_name(kernels, rows, wanted)
  local matches = maps.memo(matcher(wanted))
  local name_of, symbol_of = kernels.lists.name, kernels.lists.symbol
  return lists.filter(rows, function(row) return matches[name_of[row]] or matches[symbol_of[row]] end)
end

---@param kernels occlua.KernelColumns
---@param rows integer[]
---@param wanted_archs string[] in which sm_90 also stands for sm_90a
---@return integer[] rows
local function with_arch(kernels, rows, wanted_archs)
  local is_wanted = maps.memo(function(arch)
    local without_variant = arch:gsub("%a$", "")
    return lists.contains(wanted_archs, arch) or lists.contains(wanted_archs, without_variant)
  end)
  local arch_of = kernels.lists.arch
  return lists.filter(rows, function(row) return not arch_of[row] or is_wanted[arch_of[row]] end)
end

---@param kernels occlua.KernelColumns
---@param rows integer[]
---@param device occlua.Device one with no architecture runs any code
---@return integer[] rows for each symbol, the code that the driver would take
local function run_by_device(kernels, rows, device)
  local fit_of = maps.memo(function(arch) return archs.fit(arch, device.arch or arch) end)
  local arch_of, symbol_of = kernels.lists.arch, kernels.lists.symbol
  local best_fits = {}
  for _, row in ipairs(rows) do
    local fit = arch_of[row] and fit_of[arch_of[row]]
    if fit then
      local symbol = symbol_of[row]
      best_fits[symbol] = math.max(best_fits[symbol] or 0, fit)
    end
  end
  return lists.filter(rows, function(row)
    return not arch_of[row] or fit_of[arch_of[row]] == best_fits[symbol_of[row]]
  end)
end

---@param kernels occlua.KernelColumns
---@param settings occlua.InspectSettings
---@return integer[] rows that the settings ask for, rising
function selection.rows(kernels, settings)
  local rows = native.range(1, 1, kernels.count)
  if settings.arch then
    rows = with_arch(kernels, rows, settings.arch)
  end
  if settings.kernel then
    rows = with_name(kernels, rows, settings.kernel)
  end
  if settings.device then
    rows = run_by_device(kernels, rows, settings.device)
  end
  return rows
end

---@param kernels occlua.KernelColumns of which the settings ask for none
---@param settings occlua.InspectSettings
---@return string why to follow the file's name
function selection.why_none(kernels, settings)
  if kernels.count == 0 then
    return kernels.why
  end
  local rows_of_any_name = selection.rows(kernels, maps.without(settings, { "kernel" }))
  if #rows_of_any_name == 0 then
    local present = lists.distinct(kernels.lists.arch)
    return "has no kernel for that architecture; it has code for " .. table.concat(present, ", ")
  end
  local why = ("has no kernel that matches '%s'"):format(settings.kernel)
  local short_names = lists.distinct(lists.map(lists.distinct(kernels.lists.name), names.brief))
  if #short_names <= MOST_NAMES_TO_HINT then
    why = why .. suggest.hint(settings.kernel, short_names)
  end
  return why
end

return selection
