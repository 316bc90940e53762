-- Recorded rows in place of a GPU.
local Table = require "occlua.table"
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local results = require "occlua.results"
local space = require "occlua.plan.space"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local replay = {}

local HEADINGS = { status = "status", timeus = "time_us" }
local STATUS = values.one_of { "ok", "wrong", "compile_error", "unlaunchable", "crashed", "timed_out", "compiled" }

---@class occlua.Replay: occlua.Backend
---@field space occlua.Space
---@field sizes string[]? those that a store recorded
---@field package recorded occlua.Table
---@field package key string?
---@field package path string?
local Replay = {}
Replay.__index = Replay

---@param recorded occlua.Table
---@param names string[]
---@param place string
---@return occlua.Space with the row of each member
local function space_of(recorded, names, place)
  local over, readers = {}, {}
  if #names == 0 then
    problem.raise("%s: no parameter comes before the column status; name them in parameters", place)
  end
  for _, name in ipairs(names) do
    readers[name] = problem.within(place, recorded.reader, recorded, name, "parameters")
    over[name] = recorded:distinct(name)
  end
  local whole, p = problem.within(place, space.new, over), {}
  whole.member, whole.members = {}, {}
  for index = 1, #recorded do
    for name, read in pairs(readers) do
      p[name] = read(index)
    end
    local point = whole:point_of(p) or problem.raise("%s: row %d lacks a parameter's value", place, index)
    if whole.member[point] then
      problem.raise(
        "%s: rows %d and %d both have %s; list every parameter, or keep one card's rows",
        place,
        whole.member[point],
        index,
        vocabulary.describe(p)
      )
    end
    whole.member[point], whole.members[index] = index, point
  end
  table.sort(whole.members)
  return whole
end

---@param recorded occlua.Table
---@return occlua.Table rows with headings such as "Status" and "Time (us)" as a replay reads them
local function with_usual_headings(recorded)
  local has, vectors = lists.positions(recorded.columns), {}
  local names = tables.map(recorded.columns, function(name)
    local usual = HEADINGS[name:lower():gsub("µ", "u"):gsub("%W", "")]
    return usual and not has[usual] and usual or name
  end)
  if pack.encode(names) == pack.encode(recorded.columns) then
    return recorded
  end
  for i, name in ipairs(names) do
    vectors[name] = recorded:column(recorded.columns[i])
  end
  return Table.new(require("occlua.table.stored").of_columns(vectors, #recorded), names)
end

---Reading a large file takes longer than a search of it.
---@type table<string, { recorded: occlua.Table, space: occlua.Space, sizes: string[]? }>
local opened = setmetatable({}, { __mode = "v" })

---@param plan occlua.Plan
---@return occlua.Replay
function replay.new(plan)
  if plan.over then
    problem.raise "a replay's space is its recorded rows, so it takes no over; narrow it with where"
  end
  local path = not Table.is_table(plan.replay)
      and files.locate(
        values.word(plan.replay) or problem.raise "replay: expected a path or a Table",
        { plan.folder, "." }
      )
    or nil
  local stamp = path
    and pack.key { path, require("occlua.native.system").stat(path) or false, plan.parameters or false }
  local known = stamp and not require("occlua.store").is_store(path --[[@as string]]) and opened[stamp]
  if not known then
    local recorded, about = plan.replay --[[@as occlua.Table]], nil
    if path then
      recorded, about = require("occlua.formats.load").file(path)
      recorded = about and recorded or with_usual_headings(recorded)
    end
    local place, columns = path or "replay", lists.positions(recorded.columns)
    if #recorded == 0 or not (columns.time_us or plan.objective) then
      problem.raise(
        "%s: expected rows with a column time_us; it has %d rows of %s",
        place,
        #recorded,
        table.concat(recorded.columns, ", ")
      )
    end
    known =
      { recorded = recorded, space = space_of(recorded, plan.parameters or results.parameters(recorded), place) }
    known.sizes = about and about.sizes
    opened[stamp or ""] = stamp and known
  end
  local whole = setmetatable(maps.merge(known.space, { where = plan.where }), getmetatable(known.space))
  return setmetatable(
    {
      recorded = known.recorded,
      space = whole,
      known = known, -- keeps it among the opened
      sizes = not plan.sizes and not plan.parameters and known.sizes or nil,
      path = path,
      mode = "replay",
      card = tostring(known.recorded[1].card or "replay"),
    },
    Replay
  )
end

---@param p occlua.Parameters
---@return table trial
function Replay:prepare(p)
  for _, name in ipairs(self.space.names) do
    if p[name] == nil then
      problem.raise("a replay needs a value for each parameter, and %s has none", name)
    end
  end
  return { p = p, row = self.space.member[self.space:point_of(p)] }
end

---@param trial table
---@return table<string, any>
function Replay:describe(trial)
  self.key = self.key or pack.key(self.path and files.read(self.path) or self.recorded:format "csv")
  return { source = self.key, arguments = trial.p }
end

---@param trial table
---@return table cells
function Replay:evaluate(trial)
  local cells = self.recorded[trial.row] or { status = "unlaunchable", message = "it wasn't recorded" }
  for name in pairs(trial.p) do
    cells[name] = nil
  end
  cells.status = cells.status and tostring(cells.status):lower() or cells.time_us and "ok" or "crashed"
  if not STATUS(cells.status) then
    problem.raise("%s: row %d: status: %s", self.path or "replay", trial.row, select(2, STATUS(cells.status)))
  end
  if cells.status == "ok" and cells.time_us ~= nil and not values.amount(cells.time_us) then
    problem.raise(
      "%s: row %d: time_us: %s",
      self.path or "replay",
      trial.row,
      select(2, values.amount(cells.time_us))
    )
  end
  cells.time_us = cells.status == "ok" and cells.time_us or nil
  cells.reused, cells.winner, cells.tie, cells.objective, cells.evaluation = nil, nil, nil, nil, nil
  return cells
end

function Replay.close() end

return replay
