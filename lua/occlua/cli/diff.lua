-- occlua diff
local inspect = require "occlua.cli.inspect"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local values = require "occlua.base.values"

local command = {}

local MOST_COMMENTED = 200 -- keeps a pull request's comment within its limit

command.spec = maps.merge(
  lists.concat({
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
  }, inspect.flags),
  {
    name = "occlua diff",
    summary = "What changed between two builds\nIt exits with 1 when a kernel loses occupancy or gains spills.",
    example = "occlua diff baseline.json build/libmodel.so --block 256 --format md",
  }
)

---@param changes occlua.Table
---@return occlua.Table
local function for_comment(changes)
  local rows = {}
  for row in changes:head(MOST_COMMENTED):rows() do
    rows[#rows + 1] = maps.merge(row, { name = require("occlua.code.names").brief(row.name) })
  end
  return require("occlua.table").of_rows(rows, changes.look.columns)
end

---@param given table
---@param out occlua.Output
---@return integer status
function command.run(given, out)
  local chosen = maps.merge(inspect.options(given), maps.pick(given, { "max_occupancy_loss", "max_spill_gain" }))
  local changes, counts = require("occlua").diff(given.old, given.new, chosen)
  local verdict = counts.changed + counts.unchanged == 0 and "Nothing to compare"
    or counts.regressions == 0 and "No regression"
    or counts.regressions == 1 and "1 regression"
    or counts.regressions .. " regressions"
  local summary = ("%d changed, %d added, %d removed, %d unchanged"):format(
    counts.changed,
    counts.added,
    counts.removed,
    counts.unchanged
  )
  if given.html then
    local about = { title = ("From %s to %s"):format(given.old, given.new), device = given.device }
    require("occlua").report.diff(changes, counts, about):save(given.html)
  end
  if out.format == "md" then
    io.stdout:write(
      ("**%s** in the kernels: %s.\n"):format(verdict, summary),
      #changes > 0 and "\n" .. for_comment(changes):format "md" or "",
      #changes > MOST_COMMENTED and ("\nAnd %d more.\n"):format(#changes - MOST_COMMENTED) or ""
    )
  else
    if #changes > 0 or out.format ~= "table" then
      out:result(changes)
    end
    out:say("%s%s: %s.", #changes > 0 and out.format == "table" and "\n" or "", verdict, summary)
  end
  return counts.regressions > 0 and 1 or 0
end

return command
