-- Finds the table in a CSV file as spreadsheets and people save it: its delimiter and its header.
local csv = require "occlua.native.csv"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"

local sheet = {}

---@class occlua.Sheet
---@field path string
---@field text string
---@field delimiter string
---@field row integer the header's
---@field names string[] its headings, none empty and no two alike

sheet.MOST_COLUMNS = 16384 -- as in a spreadsheet, and in src/table/csv.h

local SAMPLED_RECORDS, LONGEST_HEADER = 200, 1 << 20

---@param record string[]
---@return integer
local function filled(record)
  return #tables.map(record, function(cell) return cell ~= "" end)
end

---@param record string[]
---@return boolean
local function is_comment(record)
  return record[1]:find "^#%s" ~= nil
end

---The header is the first record that is about as full as the fullest. A title, with or without
---empty cells after it, is emptier; one that happens to hold a delimiter is narrower than the rest.
---@param records string[][]
---@return integer? index
local function first_full(records)
  local widest, fullest = 0, 0
  for _, record in ipairs(records) do
    if not is_comment(record) then
      widest, fullest = math.max(widest, #record), math.max(fullest, filled(record))
    end
  end
  local fallback
  for i, record in ipairs(records) do
    if not is_comment(record) and 2 * filled(record) > fullest then
      local following = records[i + 1]
      local then_headings = following and #following == widest and not table.concat(following, " "):find "%f[%w]%d"
      if #record == widest or not then_headings then
        return i
      end
      fallback = fallback or i
    end
  end
  return fallback
end

---@param records string[][]
---@param is_heading (fun(cell: string): any)?
---@return integer? index
---@return integer known headings in it
local function find_header(records, is_heading)
  local best, most = nil, 0
  for i, record in ipairs(is_heading and records or {}) do
    local known = #tables.map(record, is_heading --[[@as function]])
    if known > most then
      best, most = i, known
    end
  end
  return best or first_full(records), most
end

---@param headings string[]
---@return string[]
function sheet.unique(headings)
  local names, taken, copies = {}, {}, {}
  for i, heading in ipairs(headings) do
    local stem = heading ~= "" and heading or "column_" .. i
    local name, copy = stem, copies[stem] or 1
    while taken[name] do
      copy = copy + 1
      name = stem .. "_" .. copy
    end
    names[i], taken[name], copies[stem] = name, true, copy
  end
  return names
end

---@param path string
---@param text string
---@param is_heading (fun(cell: string): any)? tells headings that the caller knows
---@return occlua.Sheet
function sheet.open(path, text, is_heading)
  if text:find "^PK\3\4" or text:find("\0", 1, true) then
    problem.raise("%s isn't a text file; if it is a workbook, save it as CSV", path)
  end
  if #text > LONGEST_HEADER and not text:sub(1, LONGEST_HEADER):find "[\r\n]" then
    problem.raise("%s: its first line is past the limit of 1 MiB", path)
  end
  local stated, best, best_score = text:match '^"?sep=(.)"?[\r\n]', nil, -1
  -- Commas come last: where another delimiter does as well, they are decimal commas.
  for _, delimiter in ipairs(stated and { stated } or { "\t", ";", "," }) do
    local records, too_wide = csv.sample(text, delimiter, stated and 1 or 0, SAMPLED_RECORDS)
    if too_wide and #records == 0 then
      problem.raise("%s: more than %d columns", path, sheet.MOST_COLUMNS)
    end
    local index, known = find_header(records, is_heading)
    local header, score = records[index], 0
    for i = index or 1, header and #header > 1 and #records or 0 do
      score = score + (#records[i] > 1 and #records[i] <= #header and 1 or 0)
    end
    score = header and 1e9 * known + 1e5 * score + #header + (delimiter == "," and #header == 1 and 0.5 or 0)
    if score and score > best_score then
      best, best_score = { delimiter = delimiter, row = header.row, names = sheet.unique(header) }, score
    end
  end
  if not best then
    problem.raise("%s: %s", path, text:find '"' and "a quote in the header is never closed" or "the file is empty")
  end
  return maps.merge(best, { path = path, text = text })
end

---Raises a problem that occlua.native.csv met in the sheet.
---@param opened occlua.Sheet
---@param words string
---@param row integer
---@param field integer?
function sheet.refuse(opened, words, row, field)
  local column = field and (", column %d (%s)"):format(field, opened.names[field]) or ""
  problem.raise("%s: row %d%s: %s", opened.path, row, column, words)
end

return sheet
