-- A trace's own table, saved as CSV or JSON, also after a spreadsheet has changed its headings or added a total. Only
-- what was measured is taken: the shares, the predictions and the flags are worked out again.
local facts = require "occlua.formats.profilers.common.facts"
local formats = require "occlua.formats"
local load = require "occlua.formats.load"
local problem = require "occlua.base.problem"

local HEAD_SIZE = 1 << 16 -- JSON has its first kernel's name before the keys that tell it
local EXPECTED = "expected a trace that occlua saved as CSV or JSON"

---@param text string
---@return boolean
local function recognises(text)
  local head = text:sub(1, HEAD_SIZE):lower()
  local has_launches = head:find '%f[%w_]launches"?%s*[:,;\t|]' ~= nil
  return has_launches and head:find '%f[%w_]total[_ ]us"?%s*[:,;\t|]' ~= nil
end

---@param path string
---@param text string
---@return occlua.Table
local function load_table(path, text)
  local is_json = formats.table_format("json").recognises(text)
  local read = is_json and load.json or load.csv
  local saved, wrong = problem.try(read, path, text)
  if not saved then
    problem.raise("%s; %s, and whole", wrong, EXPECTED)
  end
  return saved
end

---@param saved occlua.Table
---@return table<string, string> headings by the field that they spell, as "Static smem" spells static_smem
local function headings_of(saved)
  local headings = {}
  for _, heading in ipairs(saved.columns) do
    local field = heading:lower():gsub(" ", "_")
    if facts.checks[field] then
      headings[field] = heading
    end
  end
  return headings
end

---@param stated table<string, any> from the last row
---@return boolean whether that row is a spreadsheet's total
local function is_total(stated)
  return not stated.block and tostring(stated.name):lower():find "^total%f[^%w_]" ~= nil
end

---@param path string
---@param saved occlua.Table
---@return table<string, any>[] rows with the fields of a group, unchecked
local function rows_of(path, saved)
  local headings = headings_of(saved)
  if not headings.name or not headings.launches then
    problem.raise("%s: the table lacks the column name or launches; %s", path, EXPECTED)
  end
  local rows = {}
  for index = 1, #saved do
    rows[index] = {}
  end
  for field, heading in pairs(headings) do
    local read = saved:reader(heading)
    for index, row in ipairs(rows) do
      row[field] = read(index)
    end
  end
  if #rows > 1 and is_total(rows[#rows]) then
    table.remove(rows)
  end
  return rows
end

---@param path string
---@param text string
---@return occlua.LaunchGroup[]
local function read(path, text)
  local rows = rows_of(path, load_table(path, text))
  if #rows == 0 then
    problem.raise("%s: the table lists no kernel; %s", path, EXPECTED)
  end
  local ends_in_row = not text:find("[\r\n%]]", -1)
  local lost = ends_in_row and facts.lost_at_end(rows, { "launches", "block", "registers", "cc", "sm_count" })
  if lost then
    problem.raise("%s: the file is cut short, as its last row has no %s; %s, and whole", path, lost, EXPECTED)
  end

  local groups = {}
  for index, row in ipairs(rows) do
    local place = ("%s: kernel %d"):format(path, index)
    groups[index] = facts.read(place, row)
    if not groups[index].launches then
      problem.raise("%s: launches is required", place)
    end
  end
  return groups
end

---@type occlua.ProfilerFormat
return { description = "a trace that occlua saved as CSV or JSON", rank = 3, recognises = recognises, read = read }
