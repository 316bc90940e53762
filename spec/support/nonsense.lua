-- Calls one public function again and again, with one part of a sound call replaced by nonsense each time. Each call
-- has to give a result, or an error of occlua's own at the caller's line.
-- Usage, in an empty folder: occlua nonsense.lua NAME. It prints how many calls were refused, or else the failures.
local maps = require "occlua.base.maps"
local occ = require "occlua"

local CASES = 300
local KEYS = { "device", "block", "grid", "cluster", "registers", "static_smem", "dynamic_smem", "barriers", "carveout", "kernel", "over",
  "size", "name", "base", "sm_groups", "carveouts", "by", "value", "min", "max", "seed", "parameters", "budget", "where", "args", "check",
  "arch", "mark", "kind", "log", "align", "set", "mode", "all", "title", "symbols", "steps", "launch", "defines", "strategy", "shard",
  "objective", "store", "reduce", "width", "tone", "count", "default", "choices", 1, 2, 3 }

local closed, cyclic = io.tmpfile(), {}
closed:close()
cyclic[1], cyclic.over = cyclic, cyclic
local nonsense = { 0, 1, -1, 64, 0.5, 0 / 0, math.huge, -math.huge, math.maxinteger, math.mininteger, 2 ^ 53, 1e300, true, false, "", "a",
  "b", "f32", "8.6", "16x16", "%", "\0", "\xff", ("x"):rep(5000), {}, { 1, 2 }, { 0 / 0 }, { {} }, { a = 1 }, { "a" }, { false }, cyclic, closed,
  function() end, function() return 0 / 0 end, function() return cyclic end, coroutine.create(type),
  occ.table { { a = 0 / 0 } }, occ.table {}, occ.device "h100", occ.zeros("f32", 2), occ.null }

-- A copy of plain tables, with one place in them changed.
local function mutate(value, depth)
  if type(value) ~= "table" or getmetatable(value) or depth > 0 and math.random(3) == 1 then
    return nonsense[math.random(#nonsense + 1)]
  end
  local copy, keys = maps.merge(value), maps.keys(value)
  local key = (#keys == 0 or depth > 0 and math.random(3) == 1) and KEYS[math.random(#KEYS)] or keys[math.random(#keys)]
  copy[key] = mutate(value[key], depth + 1)
  return copy
end

local name = arg[1]
local make = require("calls")[name]
local f, sound = make(nonsense)
f(table.unpack(sound))

local refused, failures = 0, {}
for case = 1, CASES do
  math.randomseed(case)
  local arguments = #sound > 0 and mutate(sound, 0) or { nonsense[math.random(#nonsense)] }
  local ok, raised = pcall(f, table.unpack(arguments, 1, math.max(#sound, 1)))
  local is_own = type(raised) == "string" and (raised:find "^[^:]*nonsense%.lua:%d+: " or raised:find "^[^:]*calls%.lua:%d+: "
    or name == "occ.command" and not raised:find "^occlua:")
  refused = refused + (ok and 0 or 1)
  failures[#failures + 1] = not ok and not is_own and ("case %d: %s"):format(case, tostring(raised):sub(1, 200)) or nil
end
print(#failures == 0 and refused .. " refused" or table.concat(failures, "\n"))
