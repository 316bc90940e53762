-- occ.diff: the kernels that two builds don't share or that changed, and whether any got worse.
local Table = require "occlua.table"
local archs = require "occlua.code.archs"
local inspect = require "occlua.inspect"
local judge = require "occlua.inspect.judge"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local diff = {}

local COMPARED =
  { "registers", "static_smem", "barriers", "stack", "spill_stores", "spill_loads", "max_threads", "occupancy" }
local CHECKS = maps.merge(inspect.checks, { max_occupancy_loss = values.amount, max_spill_gain = values.size })

---@param input any
---@param given table
---@return table<string, table[]> rows by name and architecture, fewest registers first
---@return string[] keys
local function read_side(input, given)
  local t = Table.is_table(input) and input or inspect.inspect(input, given)
  local groups, keys = {}, {}
  for row in t:sort "registers":rows() do
    -- The name, as a symbol may hold a hash of the file's path.
    local key = ("%s\0%s"):format(
      row.name or problem.raise "occ.diff: expected a Table from occ.inspect",
      row.arch or ""
    )
    keys[#keys + 1], groups[key] = not groups[key] and key or nil, lists.concat(groups[key], { row })
  end
  return groups, keys
end

---A kernel whose parameters changed, or that went from sm_90 to sm_90a, is still that kernel if no other can be.
---@param before table<string, table[]>
---@param after table<string, table[]>
local function pair_renamed(before, after)
  local leftovers = {}
  for side, groups in ipairs { before, after } do
    for key, rows in pairs(groups) do
      if not (before[key] and after[key]) then
        local loose = names.parts(rows[1].name) .. "\0" .. archs.parts(rows[1].arch or "")
        leftovers[loose] = leftovers[loose] or { {}, {} }
        table.insert(leftovers[loose][side], key)
      end
    end
  end
  for _, keys in pairs(leftovers) do
    if #keys[1] == 1 and #keys[2] == 1 then
      before[keys[2][1]], before[keys[1][1]] = before[keys[1][1]], nil
    end
  end
end

---A log doesn't record launch bounds, so it is judged at the other side's.
---@param old table
---@param new table
---@param given table
local function judge_alike(old, new, given)
  local device = given.device or archs.device(new.arch)
  if device and (old.from == "log" and new.max_threads or new.from == "log" and old.max_threads) then
    local bound = old.max_threads or new.max_threads
    for _, side in ipairs { old, new } do
      side.occupancy =
        judge.kernel(device, maps.merge(side, { max_threads = bound }), given.block, given.dynamic_smem).occupancy
    end
  end
end

---@param old table
---@param new table
---@param given table
---@return string? regression
local function regression_of(old, new, given)
  local reasons, allowed = {}, given.max_spill_gain or 0
  if
    old.occupancy
    and new.occupancy
    and 100 * (old.occupancy - new.occupancy) > (given.max_occupancy_loss or 0) + 1e-9
  then
    reasons[1] = "loses occupancy"
  end
  if old.spill_stores and new.spill_stores then
    local gain = math.max(
      new.spill_stores - old.spill_stores,
      (new.spill_loads or 0) - (old.spill_loads or new.spill_loads or 0)
    )
    reasons[#reasons + 1] = gain > allowed and "gains spills" or nil
  elseif old.stack and new.stack and new.stack - old.stack > allowed then -- a binary doesn't record their size
    reasons[#reasons + 1] = (new.flags or ""):find "spills" and "gains spills" or "gains stack, where spills go"
  end
  return reasons[1] and table.concat(reasons, ", ")
end

---@param old table?
---@param new table?
---@param given table
---@return table? row nil if nothing changed
local function compare(old, new, given)
  local either = (new or old) --[[@as table]]
  local row, details =
    { name = either.name, arch = either.arch, change = not old and "added" or not new and "removed" or "changed" }, {}
  if old and new then
    judge_alike(old, new, given)
    details[1] = old.name ~= new.name and "new parameters" or nil
    details[#details + 1] = old.arch ~= new.arch and ("arch %s → %s"):format(old.arch, new.arch) or nil
    row.regression = regression_of(old, new, given)
  end
  for _, fact in ipairs(COMPARED) do
    local before, after, show = old and old[fact], new and new[fact], fact == "occupancy" and text.percent or tostring
    row["old_" .. fact], row["new_" .. fact] = before, after
    if before and after and before ~= after then
      details[#details + 1] = ("%s %s → %s"):format(fact, show(before), show(after))
    elseif
      not (old and new)
      and (either[fact] or 0) > 0
      and (fact == "registers" or fact == "spill_stores" or fact == "occupancy")
    then
      details[#details + 1] = ("%s %s"):format(fact, show(either[fact]))
    end
  end
  row.details = table.concat(details, ", ")
  return (#details > 0 or row.change ~= "changed") and row or nil
end

---@class occlua.DiffOptions: occlua.InspectOptions
---@field max_occupancy_loss number? percentage points that a kernel may lose
---@field max_spill_gain integer|string|nil bytes of spills that it may gain

---The kernels that were added, removed or changed between two builds.
---@param old string|string[]|occlua.Table what occ.inspect reads, or its result
---@param new string|string[]|occlua.Table
---@param given occlua.DiffOptions?
---@return occlua.Table changes with the regressions first
---@return { regressions: integer, changed: integer, added: integer, removed: integer, unchanged: integer }
function diff.diff(old, new, given)
  local checked = options.read("occ.diff", CHECKS, given)
  local reading = maps.pick(given or {}, maps.keys(inspect.checks))
  local before, old_keys = read_side(old, reading)
  local after, new_keys = read_side(new, reading)
  pair_renamed(before, after)
  local counts = { regressions = 0, changed = 0, added = 0, removed = 0, unchanged = 0 }
  local sections = { regressions = {}, changed = {}, added = {}, removed = {} }
  for _, key in ipairs(lists.distinct(lists.concat(old_keys, new_keys))) do
    local olds, news = before[key] or {}, after[key] or {}
    for i = 1, math.max(#olds, #news) do
      local row = compare(olds[i], news[i], checked)
      counts[row and row.change or "unchanged"] = counts[row and row.change or "unchanged"] + 1
      table.insert(row and sections[row.regression and "regressions" or row.change] or {}, row)
    end
  end
  counts.regressions = #sections.regressions
  if counts.changed + counts.unchanged == 0 then
    problem.warn "the two have no kernel and architecture in common, so nothing was compared"
  end
  local shown = { "change", "name", "arch", "details", "regression" }
  local columns = lists.concat(shown)
  for _, fact in ipairs(COMPARED) do
    columns = lists.concat(columns, { "old_" .. fact, "new_" .. fact })
  end
  local rows = lists.concat(sections.regressions, sections.changed, sections.added, sections.removed)
  return Table.of_rows(rows, columns, { columns = shown, cells = { name = names.brief, details = tostring } }),
    counts
end

return diff
