-- Prints what scripts and command lines can rely on, a line for each name. Usage, in an empty folder: occlua interface.lua
local occ = require "occlua"

local lines = {}

local function note(kind, names)
  for _, name in ipairs(names) do
    lines[#lines + 1] = kind .. " " .. name
  end
end

local function keys_of(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  return keys
end

local function words_of(text, pattern)
  local words = {}
  for word in text:gmatch(pattern) do
    words[#words + 1] = word
  end
  return words
end

local function output(line)
  local pipe <close> = assert(io.popen(line .. " 2>/dev/null"))
  return pipe:read "a"
end

local function write(path, text)
  assert(io.open(path, "w")):write(text):close()
  return path
end

local log = write("build.log", "ptxas info : Compiling entry function 'k' for 'sm_80'\nptxas info : Used 40 registers, 8 bytes smem\n")
local launch = { device = "h100", block = 256, grid = 1000, cluster = 2, registers = 40 }
local replay = { replay = occ.table { { X = 1, time_us = 5 } } }
local tuned, summary = occ.tune(replay, { store = "runs.db" })

note("occ", keys_of(occ))
note("occ.report", keys_of(occ.report))

-- Methods can't be listed, so each word of the API's page is tried.
local page_words = words_of(assert(io.open(arg[1])):read "a", "%a:([%w_]+)")
local function note_methods(kind, object)
  for _, word in ipairs(page_words) do
    local ok, method = pcall(function() return object[word] end)
    if ok and type(method) == "function" then
      note(kind, { word })
    end
  end
end
local kernel = occ.compile { source = "__global__ void __launch_bounds__(64) k(int *) {}", device = "h100" }
note_methods("t:", tuned)
note_methods("page:", occ.report.page { title = "a" })
note_methods("k:", kernel)
note_methods("gpu:", occ.gpu())
note_methods("x:", occ.gpu():buffer(occ.zeros("f32", 1)))
occ.tune(replay, { strategy = function(search) note_methods("search:", search) end })
note("out:", keys_of(getmetatable(select(2, occ.command({ name = "a" }, {}))).__index))

-- A key that is like no known one is answered with them all.
local UNKNOWN = { qqqqqqqqqqqq = 1 }
for name, call in pairs {
  occupancy = occ.occupancy, advise = occ.advise, best_block = occ.best_block, budget = occ.budget, configure = occ.configure,
  sweep = occ.sweep, compile = occ.compile, plan = occ.plan, verify = occ.verify, draft = occ.draft, device = occ.device,
  tune = function(options) occ.tune(replay, options) end,
  inspect = function(options) occ.inspect(log, options) end,
  diff = function(options) occ.diff(log, log, options) end,
  load = function(options) occ.load("runs.db", options) end,
  random = function(options) occ.random("f32", 1, options) end,
  bench = function(options) occ.bench("reduce", options) end,
  vary_registers = function(options) occ.vary_registers(replay, options) end,
  plot = function(options) tuned:plot(options) end,
  pivot = function(options) tuned:pivot(options) end,
  launch = function(options) kernel:launch(options) end,
  time = function(options) kernel:time(options) end,
  check = function(options) occ.run({ source = "", check = options }, {}, { dry = true, device = "h100" }) end,
} do
  local _, raised = pcall(call, UNKNOWN)
  note("key of " .. name, words_of(assert(raised:match "; known: (.*)", raised), "[%w_]+"))
end

local help = output "occlua --help"
note("flag of occlua", words_of(help:match "Options:(.*)Example:", "%s(%-%-?%a[%w-]*)"))
for _, name in ipairs(words_of(help:match "Commands:(.*)Options:", "\n   (%S+)")) do
  local options = output("occlua " .. name .. " --help"):match "\nOptions:(.*)":gsub("Example:.*", "")
  for _, line in ipairs(words_of(options, "\n +%-[^\n]*")) do
    note("flag of " .. name, words_of(line:gsub("(%S)  .*", "%1"), "%s(%-%-?%a[%w-]*)"))
  end
end

for name, t in pairs {
  tune = tuned,
  load = occ.load "runs.db",
  sweep = occ.sweep { device = "h100", block = 64, grid = 10, over = { registers = { 32 } } },
  batch = occ.batch(write("batch.csv", "block\n256\n"), { device = "h100" }),
  inspect = occ.inspect(log),
  diff = (occ.diff(log, log)),
  doctor = occ.doctor(),
} do
  note("columns of " .. name, { table.concat(t.columns, ",") })
end
note("columns of devices", { output "occlua devices --format csv":match "[^\r\n]*" })
note("columns of calc", { output "occlua calc --device h100 --block 256 --grid 10 --format csv":match "[^\r\n]*" })
note("field of occupancy", keys_of(occ.occupancy(launch)))
note("field of compile", keys_of(kernel))
note("field of tune", keys_of(summary))
note("field of load", keys_of(select(2, occ.load "runs.db")))
note("field of vary_registers", keys_of(select(2, occ.vary_registers({ source = "__global__ void k() {}" }, { device = "h100" }))))

table.sort(lines)
for i, line in ipairs(lines) do
  if line ~= lines[i - 1] and not line:find " __" then
    print(line)
  end
end
