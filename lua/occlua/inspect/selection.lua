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

---@param kernels occlua.KernelColumns
---@param rows integer[]
---@param wanted string
---@return integer[] rows whose name or symbol matches
local function with_name(kernels, rows, wanted)
  local matches = maps.memo(names.matcher(wanted))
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
