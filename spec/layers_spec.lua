-- Holds the order of docs/architecture.md: a folder of lua/occlua may require itself and the lines above its own.
local h = require "support.helpers"
local host = require "occlua.native.host"

local LINES = {
  "base",
  "vocabulary",
  "code data process",
  "capture",
  "table devices",
  "predict",
  "compile",
  "gpu inspect",
  "plan results",
  "store",
  "formats",
  "tune",
  "slurm program explain",
  "cluster",
  "report",
  "bench command",
  "cli",
  "init",
}

-- The calls that go up, because the public API needs them. Each is made inside a function, and so only when it is used.
local UPWARD = {
  ["table/init.lua -> report.plot"] = "t:plot",
  ["table/init.lua -> formats"] = "t:save and t:format",
  ["inspect/readers/baseline.lua -> formats.load"] = "occ.diff and occ.inspect of a saved table",
  ["devices/init.lua -> gpu"] = "the local GPU as the default device",
  ["compile/kernel.lua -> gpu.direct"] = "k:launch, k:time, k:runtime and k:residency",
  ["tune/init.lua -> slurm"] = "occ.tune{ slurm = }",
}

local height_of = {}
for height, line in ipairs(LINES) do
  for folder in line:gmatch "%S+" do
    height_of[folder] = height
  end
end

local function is_allowed(from, to)
  if to == "init" then -- commands and benchmarks are callers of the public API, as scripts are
    return height_of[from] >= height_of.bench
  end
  return from == to or to == "native" or assert(height_of[to], to) < assert(height_of[from], from)
end

local SOURCES = h.root .. "/lua/occlua/"
local in_checkout = h.only_if(h.exists(SOURCES), "needs the Lua sources", it, pending)

-- Every `require` of the embedded modules, with its `file`, its `module` and whether it `is_at_top` of the file.
local function requires()
  local found = {}
  for _, path in ipairs(host.list()) do
    local file = path:match "^lua/occlua/(.*%.lua)$"
    if file then
      for line in io.lines(SOURCES .. file) do
        for module in line:gsub("^%s*%-%-.*", ""):gmatch 'require[ (]"occlua%.?([%w_.]*)"' do
          local is_at_top = line:find "^local [%w_, ]* = " ~= nil
          found[#found + 1] = { file = file, module = module == "" and "init" or module:gsub("%.$", ""), is_at_top = is_at_top }
        end
      end
    end
  end
  return found
end

describe("the layers of lua/occlua", function()
  in_checkout("require only what is below them, but for the calls that are named here", function()
    local upward, unused = {}, {}
    for call in pairs(UPWARD) do
      unused[call] = true
    end
    for _, each in ipairs(requires()) do
      local call = ("%s -> %s"):format(each.file, each.module)
      if not is_allowed(each.file:match "^[%w_]+", each.module:match "^[%w_]+") then
        unused[call] = nil
        if each.is_at_top or not UPWARD[call] then
          upward[#upward + 1] = call
        end
      end
    end
    assert.equal("", table.concat(upward, "\n"))
    assert.same({}, unused)
  end)

  in_checkout("reach no module through package.loaded", function()
    assert.equal("", h.shell("grep -rn 'package.loaded *\\[\"occlua' .", SOURCES).out)
  end)
end)
