-- occlua inspect
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"

local command = {}

---The flags that `diff` shares.
command.flags = {
  { "--arch", "only this architecture, or several with commas; for a source, the one to compile for", count = "*" },
  { "--kernel", "only the kernels whose names hold this text, glob or Lua pattern", value = "PATTERN" },
  {
    "--block",
    "threads of a block; by default a kernel's launch bound, or else its best block",
    value = "SHAPE",
    check = require("occlua.base.values").shape,
  },
  "dynamic_smem",
  { "--device", "only the code that this device runs, with the occupancy there" },
  "profile",
  "compile",
  "format",
  "html",
}

command.spec = maps.merge(
  lists.concat({
    {
      "files",
      "programs, libraries, objects, cubins, fatbins, sources or build logs; - or none is standard input",
      count = "*",
      value = "FILE",
    },
    { "--sort", "sort by a column; COLUMN:desc puts the largest first", value = "COLUMN" },
  }, command.flags),
  {
    name = "occlua inspect",
    summary = "The resources and occupancy of every kernel in a binary, source or build log",
    example = "occlua inspect build/libmodel.so --arch sm_90 --block 256 --sort occupancy",
  }
)

---@param given table from the command line
---@return table options for occ.inspect
function command.options(given)
  local chosen = maps.pick(given, maps.keys(require("occlua.inspect").checks))
  chosen.arch = given.arch and {}
  for arch in table.concat(given.arch or {}, ","):gmatch "[^,;]+" do
    table.insert(chosen.arch, arch)
  end
  return chosen
end

---@param given table
---@param out occlua.Output
function command.run(given, out)
  if not given.files and require("occlua.native.terminal").width(0) then
    require("occlua.base.problem").usage "inspect needs a file, or a build log on standard input"
  end
  collectgarbage("incremental", 500) -- nearly all that is read stays in use
  local t = require("occlua").inspect(given.files or "-", command.options(given))
  if given.sort then
    local column, direction = given.sort:match "^([^:]*):?(.*)$"
    column = column:gsub("%-", "_")
    if not lists.positions(t.columns)[column] then
      require("occlua.base.problem").usage(
        "--sort: no column '%s'%s",
        column,
        require("occlua.base.suggest").hint(column, t.columns)
      )
    end
    t = t:sort(column, direction ~= "" and direction or nil)
  end
  if given.html then
    require("occlua").report.inspect(t, { device = given.device }):save(given.html)
  end
  out:result(t)
end

return command
