-- occlua calc
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local vocabulary = require "occlua.vocabulary"

local calc = {}

calc.spec = {
  name = "occlua calc",
  summary = "The occupancy of a launch, what limits it, and what to change",
  example = "occlua calc --device 8.6 --block 256 --registers 48 --dynamic-smem 16K",
  "device",
  "block",
  "registers",
  "static_smem",
  "dynamic_smem",
  "barriers",
  "carveout",
  "cluster",
  "grid",
  { "--kernel", "take the resources from a kernel of a binary, source or build log", value = "FILE:NAME" },
  "compile",
  {
    "--batch",
    "add the results to each row of a CSV file (- is standard input); flags fill in what it lacks",
    value = "FILE",
  },
  "format",
  {
    "--html",
    "write the calculator as one self-contained web page instead, which opens at this launch",
    value = "FILE",
  },
}

---@param given table
---@param launch table
---@param out occlua.Output
local function run_batch(given, launch, out)
  local batch = require "occlua.predict.batch"
  if (given.format or "csv") == "csv" then
    local header, records = batch.csv(given.batch, launch)
    io.stdout:write(header, table.unpack(records))
  else
    out:result(batch.table(given.batch, launch))
  end
end

---@param given table
---@param out occlua.Output
function calc.run(given, out)
  local launch = maps.pick(given, vocabulary.names)
  if given.kernel then
    local reading = lists.concat({ "device", "block", "dynamic_smem" }, require("occlua.compile.request").BUILD_KEYS)
    local row = require("occlua.inspect.named").kernel(given.kernel, maps.pick(given, reading))
    launch.kernel, launch.device, launch.block = row, launch.device or row.arch, launch.block or row.block
    launch = maps.merge(maps.pick(row, { "registers", "static_smem", "barriers" }), launch)
    launch.cluster = launch.cluster or require("occlua.base.values").shape(row.required_cluster)
  end
  if given.html and (given.batch or given.format) then
    problem.usage "--html writes the calculator's page in place of a result, so it doesn't go with --batch or --format"
  elseif given.batch then
    return run_batch(given, launch, out)
  elseif given.html then
    return require("occlua").report.calculator(launch):save(given.html)
  elseif not launch.block then
    problem.usage "calc needs the threads of a block, as in --block 256"
  end
  local calculator = require "occlua.report.calculator"
  launch.device = require("occlua.devices").resolve(launch.device)
  if out.format == "table" then
    io.stdout:write(calculator.describe(launch))
    for _, graph in ipairs(calculator.graphs(launch)) do
      io.stdout:write "\n"
      graph.rows:plot(maps.merge(graph.plot, { height = 9 }))
    end
    io.stdout:write "\n"
  else
    local inputs = maps.merge({ registers = 0, static_smem = 0, dynamic_smem = 0, barriers = 1 }, launch)
    inputs.device, inputs.kernel = launch.device.name, launch.kernel and launch.kernel.name
    for key, value in pairs(inputs) do
      inputs[key] = require("occlua.base.values").label(value)
    end
    local names = lists.filter(vocabulary.names, function(name) return inputs[name] end)
    local columns = require("occlua.native.engine").columns
    local result = require("occlua.predict.occupancy").occupancy(launch)
    -- JSON has the result as Lua gives it, and the columns of a row as well.
    local row = require("occlua.table").of_rows { result }[1]
    out:result(
      maps.merge(inputs, row, out.format == "json" and result or nil),
      lists.concat(names, columns, out.format == "json" and { "limits", "allocated" } or nil)
    )
  end
  out.aside:write(calculator.advice(launch))
end

return calc
