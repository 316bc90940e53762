-- occ.diff: the kernels that two builds don't share or that changed. This pairs the kernels, and change.lua compares
-- each pair. They are paired by name and not by symbol, as a symbol may hold a hash of its file's path.
local Table = require "occlua.table"
local archs = require "occlua.code.archs"
local change = require "occlua.inspect.change"
local inspect = require "occlua.inspect"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local diff = {}

local CHECKS = maps.merge(inspect.checks, { max_occupancy_loss = values.amount, max_spill_gain = values.size })

---@class occlua.DiffOptions: occlua.InspectOptions
---@field max_occupancy_loss number? percentage points that a kernel may lose
---@field max_spill_gain integer|string|nil bytes of spills that it may gain

---The same, with each value in its normal form.
---@class occlua.DiffSettings: occlua.InspectSettings
---@field max_occupancy_loss number?
---@field max_spill_gain integer?

---@class occlua.DiffCounts
---@field regressions integer these are also among the changed
---@field changed integer
---@field added integer
---@field removed integer
---@field unchanged integer

---A build's kernels, by a key of their name and architecture. Those that share a key have the fewest registers first.
---@alias occlua.KernelGroups table<string, occlua.InspectRow[]>

---@param kernel occlua.InspectRow
---@return string
local function exact_key(kernel)
  if not kernel.name then
    problem.raise "occ.diff: expected a Table from occ.inspect"
  end
  return ("%s\0%s"):format(kernel.name, kernel.arch or "")
end

---@param kernel occlua.InspectRow
---@return string key that leaves out the parameters and the architecture's variant
local function loose_key(kernel)
  local callable = names.parts(kernel.name)
  local arch_number = archs.parts(kernel.arch or "")
  return callable .. "\0" .. arch_number
end

---@param build any what occ.inspect reads, or its result
---@param settings occlua.InspectOptions
---@return occlua.KernelGroups
local function read_build(build, settings)
  local inspected = build
  if not Table.is_table(build) then
    inspected = inspect.inspect(build, settings)
  end
  local kernels = {}
  for kernel in inspected:sort("registers"):rows() do
    table.insert(kernels, kernel)
  end
  return (lists.group_by(kernels, exact_key))
end

---@param groups occlua.KernelGroups
---@param other_groups occlua.KernelGroups
---@return table<string, string[]> keys of `groups` that the other build lacks, by their loose key
local function unpaired_keys(groups, other_groups)
  local unpaired = {}
  for key in pairs(groups) do
    if not other_groups[key] then
      table.insert(unpaired, key)
    end
  end
  return (lists.group_by(unpaired, function(key) return loose_key(groups[key][1]) end))
end

---A kernel whose parameters changed, or that went from sm_90 to sm_90a, is still that kernel if no other can be.
---@param old_groups occlua.KernelGroups in which such a kernel moves to its new key
---@param new_groups occlua.KernelGroups
local function pair_renamed(old_groups, new_groups)
  local only_old = unpaired_keys(old_groups, new_groups)
  local only_new = unpaired_keys(new_groups, old_groups)
  for loose, old_keys in pairs(only_old) do
    local new_keys = only_new[loose] or {}
    if #old_keys == 1 and #new_keys == 1 then
      old_groups[new_keys[1]] = old_groups[old_keys[1]]
      old_groups[old_keys[1]] = nil
    end
  end
end

---@param old_groups occlua.KernelGroups
---@param new_groups occlua.KernelGroups
---@param settings occlua.DiffSettings
---@return occlua.Change[] changes by name and architecture
---@return occlua.DiffCounts
local function compare_groups(old_groups, new_groups, settings)
  local changes = {}
  local counts = { regressions = 0, changed = 0, added = 0, removed = 0, unchanged = 0 }
  for _, key in ipairs(maps.keys(maps.merge(old_groups, new_groups))) do
    local olds = old_groups[key] or {}
    local news = new_groups[key] or {}
    for i = 1, math.max(#olds, #news) do
      local row = change.between(olds[i], news[i], settings)
      if row then
        table.insert(changes, row)
        counts[row.change] = counts[row.change] + 1
        if row.regression then
          counts.regressions = counts.regressions + 1
        end
      else
        counts.unchanged = counts.unchanged + 1
      end
    end
  end
  return changes, counts
end

---@param row occlua.Change
---@return string
local function section_of(row) return row.regression and "regression" or row.change end

---@param changes occlua.Change[]
---@return occlua.Table
local function table_of(changes)
  local sections = lists.group_by(changes, section_of)
  local rows = lists.concat(sections.regression, sections.changed, sections.added, sections.removed)
  local shown = { "change", "name", "arch", "details", "regression" }
  local columns = lists.concat(shown)
  for _, figure in ipairs(change.FIGURES) do
    lists.append(columns, { "old_" .. figure, "new_" .. figure })
  end
  return Table.of_rows(rows, columns, { columns = shown, cells = { name = names.brief, details = tostring } })
end

---The kernels that were added, removed or changed between two builds.
---@param old string|string[]|occlua.Table what occ.inspect reads, or its result
---@param new string|string[]|occlua.Table
---@param settings occlua.DiffOptions?
---@return occlua.Table changes with the regressions first
---@return occlua.DiffCounts counts
function diff.diff(old, new, settings)
  local checked = options.read("occ.diff", CHECKS, settings)
  local inspect_settings = maps.pick(settings or {}, maps.keys(inspect.checks))
  local old_groups = read_build(old, inspect_settings)
  local new_groups = read_build(new, inspect_settings)
  pair_renamed(old_groups, new_groups)
  local changes, counts = compare_groups(old_groups, new_groups, checked)
  if counts.changed + counts.unchanged == 0 then
    problem.warn "the two have no kernel and architecture in common, so nothing was compared"
  end
  return table_of(changes), counts
end

return diff
