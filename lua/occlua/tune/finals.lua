-- Times the leaders again, interleaved, so that the winner is no accident of noise.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local results = require "occlua.results"
local statistics = require "occlua.base.statistics"
local tables = require "occlua.base.tables"

local finals = {}

local NEAR, MOST_FINALISTS, ROUNDS, MOST_HEATS = 1.05, 8, 9, 3
local LEAST_DIFFERENCE = 0.002 -- as a share: samples can agree more closely than runs do

---@param ranking occlua.Entry[]
---@return occlua.Entry[]
local function leaders_of(ranking)
  return lists.filter(
    table.move(ranking, 1, MOST_FINALISTS, 1, {}),
    function(entry) return entry.row.time_us <= NEAR * ranking[1].row.time_us end
  )
end

---@param run occlua.Run
---@param entry occlua.Entry
---@param final table cells that replace the first measurement's
local function apply(run, entry, final)
  entry.row.time_us = nil
  for name, cell in pairs(final) do
    entry.row[name] = cell
  end
  entry.row.tie = final.tie
  run:derive(entry.row, entry.p)
end

---@param run occlua.Run
---@param leaders occlua.Entry[]
local function race(run, leaders)
  local samples, summaries, best =
    run.backend:race(tables.map(leaders, function(entry) return entry.p end), ROUNDS), {}, nil
  for i, each in ipairs(samples) do
    summaries[i] = not each.status and statistics.summarize(each)
    best = summaries[i] and (not best or summaries[i].median < best.median) and summaries[i] or best
  end
  for i, entry in ipairs(leaders) do
    local own = summaries[i]
    local final = own and { time_us = own.median, spread = own.spread, samples = ROUNDS } or samples[i]
    if own and best and own ~= best then
      final.tie = own.median / best.median - 1
          <= math.max(LEAST_DIFFERENCE, 2 * math.sqrt(own.error ^ 2 + best.error ^ 2))
        or nil
    end
    apply(run, entry, final)
    if entry.cells then
      entry.cells.final = maps.merge(final, maps.pick(entry.row, { "gflops", "gbps" }))
      run:save(entry, entry.cells)
    end
  end
end

---@param run occlua.Run
---@param timed_again table<occlua.Entry, any>
---@return boolean raced
local function hold_heat(run, timed_again)
  local raced = false
  for _, ranking in ipairs(run:rankings()) do
    local leaders = leaders_of(ranking)
    if #leaders > 1 and not timed_again[ranking[1]] then
      race(run, leaders)
      raced = true
      for _, entry in ipairs(leaders) do
        timed_again[entry] = true
      end
    end
  end
  return raced
end

---Marks the winner of each problem size, and those that tie with it.
---@param run occlua.Run
function finals.decide(run)
  if
    run.backend.mode == "timed"
    and run.given.finals ~= false
    and not (run.given.objective or run.plan.objective)
  then
    local timed_again = {}
    -- Stored finals stand unless a row is new. A strategy never sees them, so that a resumed search takes the same
    -- path.
    local is_resumed = #tables.map(
        run.entries,
        function(entry) return not entry.row.reused and entry.row.time_us end
      ) == 0
    for _, entry in ipairs(is_resumed and run.entries or {}) do
      timed_again[entry] = entry.cells and entry.cells.final
      if timed_again[entry] then
        apply(run, entry, entry.cells.final)
      end
    end
    -- A card that has warmed up can put a row that wasn't in the race in front.
    for _ = 1, is_resumed and next(timed_again) and 0 or MOST_HEATS do
      if not hold_heat(run, timed_again) then
        break
      end
    end
  end
  for _, ranking in ipairs(run:rankings()) do
    for i, entry in ipairs(ranking) do
      entry.row.winner = i == 1 or nil
      entry.row.tie = i > 1 and (entry.row.tie or results.score(entry.row) == results.score(ranking[1].row)) or nil
    end
  end
end

return finals
