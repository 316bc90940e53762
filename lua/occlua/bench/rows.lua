-- Runs a benchmark's cases, and gives a row for each, in their order. Every case is checked, timed or not.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local occ = require "occlua"
local text = require "occlua.base.text"

local rows = {}

---A row of occ.tune, with these changed or added.
---@class occlua.BenchRow
---@field benchmark string
---@field variant string its name
---@field parameters occlua.Parameters
---@field status "pass"|"fail"|"skipped"
---@field host_us number? the time of `finish`, where that is part of the work
---@field runs_per_s number?
---@field share_of_peak number?
---@field [string] any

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

---A variant's name shows the parameters that have a choice, and those that aren't as the plan has them.
---@param context occlua.BenchContext
---@param name string of a parameter
---@param value any
---@return boolean
local function is_named(context, name, value)
  local entry = context.entry
  if name == "block" or name == "grid" or lists.contains(entry.unnamed or {}, name) then
    return false
  end
  local listed = context.plan.over[name]
  if value ~= listed[1] then
    return true
  end
  return #listed > 1 and not lists.contains(entry.named_if_changed or {}, name)
end

---@param context occlua.BenchContext
---@param p occlua.Parameters
---@return string as "tuned limit=20 f32 whole"
local function name_variant(context, p)
  local words = {}
  for _, name in ipairs(maps.keys(p)) do
    local word = p[name]
    if is_named(context, name, word) then
      if type(word) ~= "string" then
        word = ("%s=%s"):format(name, word)
      end
      if name == "variant" then
        table.insert(words, 1, word)
      else
        table.insert(words, word)
      end
    end
  end
  if #words == 0 then
    return "default"
  end
  return table.concat(words, " ")
end

---@param row table<string, any> of occ.tune
---@return "pass"|"fail"|"skipped"
local function status_of(row)
  if row.status == "ok" then
    return "pass"
  elseif row.blocks_per_sm == 0 then -- it doesn't fit this GPU
    return "skipped"
  end
  return "fail"
end

---@param context occlua.BenchContext
---@param cases occlua.Parameters[]
---@param is_timed boolean
---@return occlua.BenchRow[]
local function run(context, cases, is_timed)
  local tuned = occ.tune(context.plan, {
    configurations = cases,
    time = is_timed,
    cutoff = false,
    finals = false,
    gpus = context.gpu.index,
    progress = context.progress,
  })
  local on_host = context.entry.on_host
  local all = {}
  for i, row in ipairs(tuned) do
    row.benchmark = context.entry.name
    row.variant = name_variant(context, cases[i])
    row.parameters = cases[i]
    row.status = status_of(row)
    if row.time_us then
      if on_host and on_host(cases[i]) then
        row.host_us = row.finish_us
      end
      row.runs_per_s = 1e6 / (row.time_us + (row.host_us or 0))
    end
    all[i] = row
  end
  return all
end

---@param context occlua.BenchContext
---@param cases occlua.Parameters[]
---@return occlua.BenchRow[] rows with no times
function rows.check(context, cases) return run(context, cases, false) end

---@param context occlua.BenchContext
---@param cases occlua.Parameters[]
---@return occlua.BenchRow[]
function rows.time(context, cases) return run(context, cases, true) end

---@param timed occlua.BenchRow[]
---@return string[] notes that state the peaks which their shares are of
function rows.notes_on_peaks(timed)
  local peaks = {}
  for _, row in ipairs(timed) do
    if row.share_of_peak and row.share_of_peak > 0 then
      local rate = math.floor((row.gbps or row.gflops) / row.share_of_peak + 0.5)
      table.insert(peaks, ("%s %s"):format(text.grouped(rate), row.gbps and "GB/s" or "GFLOP/s"))
    end
  end
  if #peaks == 0 then
    return {}
  end
  local listed = table.concat(lists.distinct(peaks), ", ")
  return { ("Shares are of what the card can do at its highest clocks: %s."):format(listed) }
end

---@param list occlua.BenchRow[]
---@return occlua.Table rows with the columns that users see
function rows.table(list)
  return occ.table(lists.map(list, function(row) return maps.pick(row, COLUMNS) end), COLUMNS)
end

return rows
