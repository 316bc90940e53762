local h = require "support.helpers"
local occ = require "occlua"
local tables = require "occlua.tables"

local KEYS = { "device", "block", "grid", "cluster", "registers", "static_smem", "dynamic_smem", "barriers", "carveout", "kernel", "over",
  "size", "blocks_per_sm", "name", "base", "sm_groups", "carveouts", "x", "y", "by", "value", "rows", "columns", "min", "max", "seed",
  "replay", "parameters", "budget", "where", "args", "check", "arch", "winners", "mark", "kind", "align", "set", "mode", "all" }
local SOUND = { device = "h100", block = 64, over = { registers = { 8, 16 } }, size = 100, blocks_per_sm = 1, x = "a", y = "b" }

describe("the public API, given nonsense,", function()
  local closed, rows = io.tmpfile(), occ.table { { a = 1, b = 2.5, time_us = 1 }, { a = 2, b = 0 / 0, c = "x", time_us = 2 } }
  closed:close()
  local cyclic = {}
  cyclic[1], cyclic.over = cyclic, cyclic
  local values = { 0, 1, -1, 64, 0.5, 0 / 0, math.huge, -math.huge, math.maxinteger, math.mininteger, 2 ^ 53, 1e300, true, false, "", "a", "b",
    "f32", "8.6", "16x16", "%", "\0", "\xff", {}, { 1, 2 }, { 0 / 0 }, { {} }, { a = 1 }, { "a" }, cyclic, closed, type, coroutine.create(type),
    rows, occ.device "h100", occ.zeros("f32", 2), occ.null }

  local function draw()
    if math.random(3) > 1 then
      return values[math.random(#values + 1)]
    end
    local options = {}
    for key, value in pairs(SOUND) do
      options[key] = math.random(4) == 1 and value or nil
    end
    options[KEYS[math.random(#KEYS)]] = values[math.random(#values)]
    return tables.merge(options, math.random(2) == 1 and { device = "h100", block = 64 } or nil)
  end

  -- An error of Lua's own, from inside occlua, starts at one of its files.
  local function try(name, f, self)
    for case = 1, 400 do
      math.randomseed(case)
      local arguments = { self or draw(), draw(), draw(), draw() }
      local ok, raised = pcall(f, table.unpack(arguments, 1, math.random(4)))
      assert(ok or type(raised) == "string" and raised:find "api_spec.lua:%d+: ", ("%s, case %d: %s"):format(name, case, raised))
    end
  end

  -- These would write files or use a GPU, in the cases that make sense.
  local left_out = tables.positions { "verify", "bench", "command", "merge", "emit", "export", "save", "plot", "define", "doctor" }

  for _, name in ipairs(tables.keys(occ)) do
    if type(occ[name]) == "function" and not left_out[name] then
      it("gives a result or an error of its own from occ." .. name, function() try(name, occ[name]) end)
    end
  end

  for _, name in ipairs { "rows", "column", "where", "sort", "select", "head", "counts", "distinct", "extent", "min", "max", "pivot", "format" } do
    it("gives a result or an error of its own from t:" .. name, function() try(name, rows[name], rows) end)
  end

  it("gives a result or an error of its own from t:plot", function()
    local sink <close> = assert(io.open(h.folder() .. "/plot", "w"))
    try("plot", function(_, given, key, value)
      local sound = { x = "a", y = "b", to = sink, [KEYS[type(key) == "string" and #key + 17 or 19]] = value }
      rows:plot(type(given) == "table" and tables.merge(sound, not getmetatable(given) and given or nil) or given)
    end, rows)
  end)
end)
