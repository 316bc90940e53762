-- Numbers as a spreadsheet formats them: 1,234.5, 1.234,5 or 1 234,5. A cell such as 2.500 can be read in two ways, so
-- its column decides which mark is the decimal one, and failing that the rest of the file.
local problem = require "occlua.base.problem"

local numbers = {}

local OTHER = { ["."] = ",", [","] = "." }
local LONGEST = 40

---@param cell string
---@return string cell with plain blanks for its no-break ones
function numbers.with_blanks(cell) return (cell:gsub("\u{a0}", " "):gsub("\u{202f}", " ")) end

---@param cell string
---@param mark string the decimal one
---@return number?
local function parse(cell, mark)
  if #cell > LONGEST then
    return nil
  end
  local whole, fraction = numbers.with_blanks(cell):match("^(-?%d[^" .. mark .. "]*)[" .. mark .. "]?(%d*)$")
  local first, groups = (whole or ""):match "^(-?%d+)(.*)$"
  if not first or groups:gsub("[,. ']%d%d%d", "") ~= "" or groups ~= "" and not first:find "^-?[1-9]%d?%d?$" then
    return nil
  end
  return tonumber(first .. groups:gsub("%D", "") .. (fraction ~= "" and "." .. fraction or ""))
end

---What a column's cells allow.
---@class occlua.Marks
---@field fits table<string, boolean> whether every cell is a number with this decimal mark
---@field doubts table<string, string> for each mark, a cell that has it and can be read in two ways

---@param cells table<integer, string>
---@return occlua.Marks
local function marks_of(cells)
  local fits, doubts = { ["."] = true, [","] = true }, {}
  for _, cell in pairs(cells) do
    if not cell:find "^-?%d+$" then
      for mark in pairs(OTHER) do
        fits[mark] = fits[mark] and parse(cell, mark) ~= nil
      end
      if not (fits["."] or fits[","]) then
        break
      end
      local mark = cell:match "^-?%d+([,.])%d%d%d$"
      if mark then
        doubts[mark] = doubts[mark] or cell
      end
    end
  end
  return { fits = fits, doubts = doubts }
end

---@param marks occlua.Marks
---@return string? mark the only one that fits
local function only_fit(marks) return marks.fits["."] ~= marks.fits[","] and (marks.fits["."] and "." or ",") or nil end

---@param all table<integer, occlua.Marks>
---@return string? mark that some columns need, and no column rules out
local function shared_mark(all)
  local needed = {}
  for _, marks in pairs(all) do
    needed[only_fit(marks) or ""] = true
  end
  return needed["."] ~= needed[","] and (needed["."] and "." or ",") or nil
end

---Where nothing decides, a mark is taken for the decimal one, unless it is the delimiter. Semicolons go with decimal
---commas, and commas with points; tabs go with either.
---@param opened occlua.Sheet
---@param column integer
---@param doubts table<string, string>
---@return string mark
local function guess_mark(opened, column, doubts)
  local usual = opened.delimiter == ";" and "," or "."
  local mark = (opened.delimiter == "," or doubts[usual]) and usual or OTHER[usual]
  if mark ~= usual then
    problem.warn(
      "%s: column %d (%s): %s is read as a fraction; if it means thousands, save the file without digit grouping",
      opened.path,
      column,
      opened.names[column],
      doubts[mark]
    )
  end
  return mark
end

---@param opened occlua.Sheet
---@return boolean whether any cell may have grouped digits
function numbers.may_be_grouped(opened)
  local text = opened.text
  local found = text:find "%d[ ']%d%d%d"
    or text:find "[\xa0\xaf]%d%d%d"
    or text:find(opened.delimiter == "," and '"%-?%d+[,.]%d%d%d' or "%d[,.]%d%d%d%f[%D]")
  return found ~= nil
end

---@param opened occlua.Sheet
---@param columns table<integer, table<integer, string>> the cells' texts, of the columns that may hold numbers
---@return table<integer, table<integer, number>> numbers of the columns that hold nothing else
function numbers.read(opened, columns)
  local all, read = {}, {}
  for i, cells in pairs(columns) do
    all[i] = marks_of(cells)
  end
  -- Between commas, a cell with one is as likely a list, and says nothing of other columns.
  local shared = opened.delimiter ~= "," and shared_mark(all)
  for i, marks in pairs(all) do
    local is_open = marks.fits["."] and marks.fits[","] and next(marks.doubts)
    local mark = only_fit(marks) or is_open and (shared or guess_mark(opened, i, marks.doubts))
    local list, is_grouped = {}, false
    for index, cell in pairs(mark and columns[i] or {}) do
      list[index] = parse(cell, mark --[[@as string]])
      is_grouped = is_grouped or cell:find("[^-%d" .. mark .. "]") ~= nil
    end
    read[i] = is_grouped and list or nil
  end
  return read
end

return numbers
