-- The four ways to run a benchmark. Each gives rows, and adds notes, images and files to its outcome.
local Table = require "occlua.table"
local cases = require "occlua.bench.cases"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local peaks = require "occlua.bench.peaks"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"

local modes = {}

local TEST_BLOCKS = { 2, 3, 4, 8, 16, 32, 33, 64, 100, 128, 256, 512, 1000, 1024 }
local SWEPT_BLOCKS = { 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024 }

---@alias occlua.Mode fun(bench: occlua.Bench, outcome: occlua.BenchOutcome): table[]

---@param bench occlua.Bench
---@param variants occlua.Parameters[]
---@return occlua.Parameters[] list with the default launch, or those that the user gave
local function launches(bench, variants)
  local blocks, list = cases.with_blocks(bench, variants, bench.block), {}
  for _, p in ipairs(bench.grid and blocks or {}) do
    for _, grid in ipairs(bench.grid) do
      list[#list + 1] = maps.merge(p, { grid = grid })
    end
  end
  return bench.grid and list or cases.fill(bench, blocks)
end

---@type occlua.Mode
function modes.use(bench, outcome)
  local list, frames, about = launches(bench, cases.variants(bench, bench.about.use)), {}, bench.about
  local function key_of(p) return require("occlua.base.pack").encode(p) end
  local plan = about.is_image
      and maps.merge(bench.plan, { finish = function(out, p) frames[key_of(p)] = out[1]:bytes() end })
    or nil
  local rows, films = cases.run(bench, list, false, plan), {}
  for _, p in ipairs(list) do
    local film = key_of(maps.merge(p, { [about.frames or "width"] = p.width }))
    if frames[key_of(p)] and not films[film] then
      films[film] = { width = p.width }
      table.insert(films, films[film])
    end
    table.insert(films[film] or {}, frames[key_of(p)])
  end
  for i, film in ipairs(films) do
    local name = about.name .. (#films > 1 and "-" .. i or "") .. ".png"
    outcome.images[i] = { name = name, png = require("occlua.bench.png").encode(film, film.width) }
    outcome.files[name] = outcome.images[i].png
  end
  return rows
end

---@type occlua.Mode
function modes.test(bench)
  local variants, list = cases.variants(bench, bench.about.test), {}
  if bench.grid then
    return cases.run(bench, launches(bench, variants), false)
  end
  local small = cases.with_blocks(bench, variants, bench.block or bench.about.blocks or TEST_BLOCKS)
  for _, p in ipairs((cases.fill(bench, small, 1))) do
    list[#list + 1] = p
    list[#list + 1] = (not bench.about.blocks or p.tile == "guarded") and maps.merge(p, { grid = 1 }) or nil
  end
  local one_thread = not (bench.about.blocks or bench.block) and cases.with_blocks(bench, variants, { 1 }) or {}
  local full_size = {}
  for _, vectors in ipairs(bench.about.benchmark) do
    full_size = lists.concat(full_size, cases.variants(bench, vectors))
  end
  return cases.run(bench, lists.concat(list, one_thread, launches(bench, full_size)), false)
end

---@param bench occlua.Bench
---@param rows table[]
---@param outcome occlua.BenchOutcome
local function add_shares(bench, rows, outcome)
  local used = {}
  for _, row in ipairs(rows) do
    local kind = row.gbps and "copy" or row.gflops and (row.parameters.type == "f64" and "f64" or "f32")
    if kind then
      used[kind] = peaks.of(bench.gpu, kind)
      row.share_of_peak = (row.gbps or row.gflops) / used[kind]
    end
  end
  for _, kind in ipairs(maps.keys(used)) do
    table.insert(
      outcome.notes,
      (
        kind == "copy" and "A copy within the device reaches %s GB/s, read plus write."
        or "Multiply-adds in " .. kind .. " reach %s GFLOP/s."
      ):format(text.grouped(math.floor(used[kind] + 0.5)))
    )
  end
end

---@type occlua.Mode
function modes.benchmark(bench, outcome)
  local variants, seen = {}, {}
  for _, vectors in ipairs(bench.about.benchmark) do
    for _, p in ipairs(cases.variants(bench, vectors)) do
      local key = require("occlua.base.pack").encode(p)
      variants[#variants + 1], seen[key] = not seen[key] and p or nil, true
    end
  end
  local rows = cases.run(bench, launches(bench, variants), true)
  add_shares(bench, rows, outcome)
  return rows
end

---The largest block among those that hold the most warps, and a grid that just fills the GPU.
---@param bench occlua.Bench
---@param variant occlua.Parameters
---@return occlua.Parameters
local function by_occupancy(bench, variant)
  local blocks = bench.about.blocks or require("occlua").range(32, bench.gpu.max_threads_per_block, 32)
  local list, predicted = cases.fill(bench, cases.with_blocks(bench, { variant }, blocks), 1)
  return list[lists.least(
    maps.keys(list),
    1,
    function(i) return -(predicted[i].occupancy or 0), -list[i].block end
  )[1]]
end

---@param rows table[] with the blocks varying fastest
---@param width integer
---@param cell fun(row: table): number
---@return string
local function matrix(rows, width, cell)
  local pieces = {}
  for i, row in ipairs(rows) do
    pieces[i] = ("%.0f"):format(cell(row)) .. (i % width == 0 and "\n" or ",")
  end
  return table.concat(pieces)
end

---@param row table
---@return string
local function describe(row)
  return ("a grid of %d and a block of %d, %s"):format(
    row.grid,
    row.block,
    row.time_us and text.duration(1e6 / row.runs_per_s) or row.message
  )
end

---@type occlua.Mode
function modes.bruteforce(bench, outcome)
  local variants, name, list = cases.variants(bench), bench.about.name, {}
  if #variants > 1 then
    require("occlua.base.problem").raise "bruteforce takes one variant at a time; set one value for each parameter"
  end
  local blocks = cases.with_blocks(bench, variants, bench.block or bench.about.blocks or SWEPT_BLOCKS)
  local sms = bench.gpu.sm_count
  for _, grid in ipairs(bench.grid or require("occlua").range(sms, 10 * sms, sms)) do
    for _, p in ipairs(blocks) do
      list[#list + 1] = maps.merge(p, { grid = grid })
    end
  end
  local rows = cases.run(bench, lists.concat(list, { variants[1] and by_occupancy(bench, variants[1]) }), true)
  local expected = table.remove(rows)
  local best = lists.least(rows, 1, function(row) return -(row.runs_per_s or 0), row.grid end)[1]
  if best and best.time_us then
    outcome.best = best
    table.insert(
      outcome.notes,
      ("Best: %s. Occupancy alone would pick %s%s."):format(
        describe(best),
        describe(expected),
        expected.time_us and (" (%.2f times that)"):format(best.runs_per_s / expected.runs_per_s) or ""
      )
    )
  end
  add_shares(bench, rows, outcome)
  outcome.files[name .. "_dg.csv"] = matrix(rows, #blocks, function(row) return row.grid end)
  outcome.files[name .. "_db.csv"] = matrix(rows, #blocks, function(row) return row.block end)
  outcome.files[name .. "_fps.csv"] = matrix(rows, #blocks, function(row) return row.runs_per_s or 0 end)
  outcome.files[name .. ".csv"] = modes.table(rows):format "csv"
  return rows
end

local COLUMNS = {
  "benchmark",
  "variant",
  "grid",
  "block",
  "status",
  "result",
  "time_us",
  "host_us",
  "runs_per_s",
  "gbps",
  "gflops",
  "share_of_peak",
  "spread",
  "registers",
  "occupancy",
  "card",
  "driver",
  "compiler",
  "message",
}

---@param rows table[]
---@return occlua.Table
function modes.table(rows)
  return Table.of_rows(tables.map(rows, function(row) return maps.pick(row, COLUMNS) end), COLUMNS)
end

return modes
