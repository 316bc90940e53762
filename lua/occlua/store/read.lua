-- A store as a Table.
local json = require "occlua.json"
local pack = require "occlua.pack"
local results = require "occlua.tune.results"
local stores = require "occlua.store"
local tables = require "occlua.tables"

local read = {}

local PAGE = 10000

---@param row table
---@param sizes string[]
---@return string group the same for rows that are ranked together
local function group_of(row, sizes)
  return (row.card or "") .. (#sizes > 0 and pack.encode(tables.pick(row, sizes)) or "")
end

---A tie is with the best row of its own run, and in a merged store that may not be the winner.
---@param rows table[]
---@param runs integer[] of each
---@param sizes string[]
local function drop_foreign_ties(rows, runs, sizes)
  local winning = {}
  for i, row in ipairs(rows) do
    if row.winner then
      winning[group_of(row, sizes)] = runs[i]
    end
  end
  for i, row in ipairs(rows) do
    row.tie = row.tie and winning[group_of(row, sizes)] == runs[i] or nil
  end
end

---Marks the best row of each model of card and problem size.
---@param rows table[]
---@param sizes string[]
---@return table[] winners
function read.mark_winners(rows, sizes)
  local best = {}
  for _, row in ipairs(rows) do
    local score = results.score(row)
    local group = group_of(row, sizes)
    if score and (not best[group] or score < results.score(best[group])) then
      best[group] = row
    end
  end
  return tables.map(tables.keys(best), function(group)
    best[group].winner, best[group].tie = true, nil
    return best[group]
  end)
end

---@param path string
---@param all boolean? also the rows of the plan as it was before an edit
---@return occlua.Table
---@return occlua.Tuning about with the `kernel` and `command` of the latest run
function read.table(path, all)
  local store <close> = stores.open(path)
  local latest = store:latest() or { plan = {} }
  local rows, places, runs, named, last = {}, {}, {}, tables.positions(latest.plan.parameters or {}), 0
  repeat
    local page =
      store:query("SELECT id, parameters, card, run, cells FROM rows WHERE id > ? ORDER BY id LIMIT ?", last, PAGE)
    for _, stored in ipairs(page) do
      local key = not all and stored.card .. stored.parameters
      local place = places[key] or #rows + 1
      if stored.run >= (runs[place] or 0) then
        local row = json.decode(stored.cells, path)
        row = row.final and tables.merge(row, { time_us = false }, row.final) or row
        for name, value in pairs((json.decode(stored.parameters, path))) do
          row[name], named[name] = value, 1
        end
        row.card, row.time_us, row.final, row.timeout, row.run =
          stored.card, row.time_us or nil, nil, nil, all and stored.run or nil
        rows[place], runs[place], places[key or ""] = row, stored.run, key and place or nil
      end
      last = stored.id
    end
  until #page < PAGE
  local names, sizes = tables.keys(named), latest.plan.sizes or {}
  local winners = read.mark_winners(rows, sizes)
  drop_foreign_ties(rows, runs, sizes)
  return results.table(rows, names),
    { parameters = names, sizes = sizes, winners = winners, kernel = latest.plan.kernel, command = latest.command }
end

return read
