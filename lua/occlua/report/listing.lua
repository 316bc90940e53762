-- A Table in a page. A plain one is all markup. Of a searchable one only the first rows are, and web/listing.js
-- searches, sorts and pages through the data of all of them.
local html = require "occlua.report.html"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local scale = require "occlua.report.scale"
local text = require "occlua.base.text"

local listing = {}

local PAGE_ROWS = 25
local MOST_ROWS = 200000
local LONGEST_CELL = 120

---The cells of these columns are coloured: by TONES, and any other value as bad.
local IS_TONED = { status = true, regression = true }
local TONES = { ok = "good", pass = "good", compiled = "good", skipped = "quiet", unlaunchable = "quiet" }

---Each distinct cell is held once, in sorted order, so a row's code is also its rank.
---@class occlua.ListedColumn
---@field name string
---@field title string
---@field is_numeric boolean
---@field is_shown boolean the others are there for a reader who asks for all columns
---@field values any[]
---@field words string[] for each value
---@field tones string[]? for each value, the class that colours it
---@field codes integer[] for each row, the place of its value; 0 for an empty cell

---@param name string of its column
---@param value number
---@return string
local function spell_float(name, value)
  local size = math.abs(value)
  if name == "result" then -- a computed answer, which is read for its digits
    return ("%.12g"):format(value)
  elseif size >= 1e3 and size < 1e15 then
    return ("%.0f"):format(value)
  end
  return ("%.4g"):format(value)
end

---@param t occlua.Table
---@param name string
---@return fun(value: any): string spell gives the words for a cell of that column
local function speller_for(t, name)
  local is_share = scale.is_share(name)
  local own_spelling = t.look.cells and t.look.cells[name]
  return function(value)
    if own_spelling and type(value) == "string" then
      return own_spelling(value) or text.clip(value, LONGEST_CELL)
    elseif not math.type(value) then
      return text.clip(tostring(value), LONGEST_CELL)
    elseif is_share then
      return text.percent(value)
    elseif math.type(value) == "integer" then
      return tostring(value)
    end
    return spell_float(name, value)
  end
end

---@param t occlua.Table
---@param name string
---@param is_shown boolean
---@return occlua.ListedColumn
local function column_of(t, name, is_shown)
  local values = t:distinct(name)
  local places = lists.positions(values)
  local read = t:reader(name)
  local codes = {}
  for index = 1, #t do
    codes[index] = places[read(index)] or 0
  end

  local column = {
    name = name,
    title = scale.title(name),
    is_numeric = #values > 0 and lists.all(values, math.type),
    is_shown = is_shown,
    values = values,
    words = lists.map(values, speller_for(t, name)),
    codes = codes,
  }
  if IS_TONED[name] then
    column.tones = lists.map(values, function(value) return TONES[value] or "bad" end)
  end
  return column
end

---The columns that the Table shows, and then, for a search, its others. Those with no cell in any row are left out.
---@param t occlua.Table
---@param is_searchable boolean
---@return occlua.ListedColumn[]
local function columns_of(t, is_searchable)
  local shown = t.look.columns or t.columns
  local columns = lists.map(shown, function(name) return column_of(t, name, true) end)
  if is_searchable then
    local is_shown = lists.positions(shown)
    for _, name in ipairs(t.columns) do
      if not is_shown[name] then
        table.insert(columns, column_of(t, name, false))
      end
    end
  end
  return lists.filter(columns, function(column) return #column.values > 0 or #t == 0 end)
end

---@param column occlua.ListedColumn
---@param index integer of the row
---@return string markup
local function cell_markup(column, index)
  local code = column.codes[index]
  local class = "words"
  if column.is_numeric then
    class = "number"
  elseif column.tones and column.tones[code] then
    class = column.tones[code]
  end
  return ('<td class="%s">%s</td>'):format(class, html.escape(column.words[code] or ""))
end

---@param columns occlua.ListedColumn[]
---@param count integer of rows
---@param title string for screen readers
---@return string markup
local function table_markup(columns, count, title)
  local shown = lists.filter(columns, function(column) return column.is_shown end)
  local pieces = { ('<div class="scroll" tabindex="0" role="region" aria-label="%s">'):format(html.escape(title)) }
  table.insert(pieces, "<table><thead><tr>")
  for _, column in ipairs(shown) do
    local class = column.is_numeric and ' class="number"' or ""
    table.insert(pieces, ('<th scope="col"%s>%s</th>'):format(class, html.escape(column.title)))
  end
  table.insert(pieces, "</tr></thead><tbody>")
  for index = 1, count do
    table.insert(pieces, "\n<tr>")
    for _, column in ipairs(shown) do
      table.insert(pieces, cell_markup(column, index))
    end
    table.insert(pieces, "</tr>")
  end
  return table.concat(pieces) .. "</tbody></table></div>"
end

---A column as web/listing.js reads it. Words that only repeat their value are sent as 0.
---@param column occlua.ListedColumn
---@return string json
local function encode(column)
  local words = {}
  for i, value in ipairs(column.values) do
    if column.words[i] == tostring(value) then
      words[i] = 0
    else
      words[i] = column.words[i]
    end
  end
  local heading = json.encode {
    name = column.name,
    title = column.title,
    numeric = column.is_numeric,
    shown = column.is_shown,
    tones = column.tones,
  }
  return ('{"about":%s,"values":%s,"words":%s,"codes":[%s]}'):format(
    heading,
    html.list(column.values),
    html.list(words),
    table.concat(column.codes, ",")
  )
end

---@param t occlua.Table
---@param title string
---@return string markup
local function plain_card(t, title)
  return ('<div class="card">%s</div>'):format(table_markup(columns_of(t, false), #t, title))
end

---@param t occlua.Table
---@param title string
---@return string markup
local function searchable_card(t, title)
  local columns = columns_of(t, true)
  local encoded = table.concat(lists.map(columns, encode), ",\n")
  return ('<div class="card listing">%s%s%s</div>'):format(
    html.asset "listing.html",
    table_markup(columns, math.min(#t, PAGE_ROWS), title),
    html.data(('{"count":%d,"pageRows":%d,"columns":[%s]}'):format(#t, PAGE_ROWS, encoded))
  )
end

---@class occlua.ListingOptions
---@field title string?
---@field search boolean? by default, a long Table can be searched and sorted

---@param t occlua.Table
---@param checked occlua.ListingOptions
---@return string markup
---@return string[] assets the files of report/web that it needs
function listing.draw(t, checked)
  local is_searchable = checked.search
  if is_searchable == nil then
    is_searchable = #t > PAGE_ROWS
  end
  local remark = ""
  if #t > MOST_ROWS then
    remark = ("<p>These are the first %s of %s rows.</p>"):format(text.grouped(MOST_ROWS), text.grouped(#t))
    t = t:head(MOST_ROWS)
  end

  local title = checked.title or "Table"
  if is_searchable then
    return searchable_card(t, title) .. remark, { "dom.js", "listing.js" }
  end
  return plain_card(t, title) .. remark, {}
end

return listing
