-- occlua diff: prints the result of occ.diff, and exits with 1 on a regression, so that it can be a gate in CI.
local Table = require "occlua.table"
local inspect_command = require "occlua.cli.inspect"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local occ = require "occlua"
local values = require "occlua.base.values"

local command = {}

local MOST_COMMENTED = 200 -- keeps a pull request's comment within its limit

command.spec = {
  name = "occlua diff",
  summary = "What changed between two builds\nIt exits with 1 when a kernel loses occupancy or gains spills.",
  example = "occlua diff baseline.json build/libmodel.so --block 256 --format md",
  { "old", "anything that inspect reads, or its saved JSON" },
  { "new", "the same" },
  {
    "--max-occupancy-loss",
    "allow a kernel to lose so many percentage points",
    value = "POINTS",
    check = values.amount,
    default = 0,
  },
  {
    "--max-spill-gain",
    "allow a kernel so many more bytes of spills",
    value = "SIZE",
    check = values.size,
    default = 0,
  },
  table.unpack(inspect_command.flags),
}

---@param counts occlua.DiffCounts
---@return string
local function verdict_of(counts)
  if counts.changed + counts.unchanged == 0 then
    return "Nothing to compare"
  elseif counts.regressions == 0 then
    return "No regression"
  elseif counts.regressions == 1 then
    return "1 regression"
  end
  return counts.regressions .. " regressions"
end

---@param counts occlua.DiffCounts
---@return string
local function summary_of(counts)
  local summary = "%d changed, %d added, %d removed, %d unchanged"
  return summary:format(counts.changed, counts.added, counts.removed, counts.unchanged)
end

---Prints Markdown for a comment on a pull request: the verdict, and then the first changes with short names.
---@param changes occlua.Table
---@param counts occlua.DiffCounts
local function print_comment(changes, counts)
  io.stdout:write(("**%s** in the kernels: %s.\n"):format(verdict_of(counts), summary_of(counts)))
  if #changes == 0 then
    return
  end
  local rows = {}
  for row in changes:head(MOST_COMMENTED):rows() do
    table.insert(rows, maps.merge(row, { name = names.brief(row.name) }))
  end
  io.stdout:write("\n", Table.of_rows(rows, changes.look.columns):format "md")
  if #changes > MOST_COMMENTED then
    io.stdout:write(("\nAnd %d more.\n"):format(#changes - MOST_COMMENTED))
  end
end

---Prints the changes, and then the verdict. A terminal is spared an empty table.
---@param changes occlua.Table
---@param counts occlua.DiffCounts
---@param out occlua.Output
local function print_changes(changes, counts, out)
  local gap = ""
  if out.format ~= "table" then
    out:result(changes)
  elseif #changes > 0 then
    out:result(changes)
    gap = "\n"
  end
  out:say("%s%s: %s.", gap, verdict_of(counts), summary_of(counts))
end

---@param arguments table<string, any>
---@param out occlua.Output
---@return integer status
function command.run(arguments, out)
  local thresholds = maps.pick(arguments, { "max_occupancy_loss", "max_spill_gain" })
  local settings = maps.merge(inspect_command.options(arguments), thresholds)
  local changes, counts = occ.diff(arguments.old, arguments.new, settings)
  if arguments.html then
    local title = ("From %s to %s"):format(arguments.old, arguments.new)
    occ.report.diff(changes, counts, { title = title, device = arguments.device }):save(arguments.html)
  end
  if out.format == "md" then
    print_comment(changes, counts)
  else
    print_changes(changes, counts, out)
  end
  return counts.regressions > 0 and 1 or 0
end

return command
