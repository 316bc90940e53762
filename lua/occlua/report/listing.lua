-- A Table in a page. Its first rows are markup; web/listing.js searches, sorts and pages through all of them.
local html = require "occlua.report.html"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local scale = require "occlua.report.scale"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"

local listing = {}

local PAGE_ROWS, MOST_ROWS, LONGEST_CELL = 25, 200000, 120
local TONES = { ok = "good", pass = "good", compiled = "good", skipped = "quiet", unlaunchable = "quiet" }

---Each distinct cell is held once, in sorted order, so a row's code is also its rank.
---@class occlua.ListedColumn
---@field name string
---@field title string
---@field numeric boolean
---@field values any[]
---@field words string[] for each value
---@field tones string[]? for each value, the class that colours it
---@field codes integer[] for each row, the place of its value; 0 for an empty cell

---@param name string
---@param value any
---@return string
local function word(name, value)
  if not math.type(value) then
    return text.clip(tostring(value), LONGEST_CELL)
  elseif scale.is_share(name) then
    return text.percent(value)
  elseif math.type(value) == "integer" then
    return tostring(value)
  end
  local size = math.abs(value)
  return (name == "result" and "%.12g" or size >= 1e3 and size < 1e15 and "%.0f" or "%.4g"):format(value)
end

---@param t occlua.Table
---@param name string
---@return occlua.ListedColumn
local function column_of(t, name)
  local values, read, own = t:distinct(name), t:reader(name), (t.look.cells or {})[name]
  local places, codes, words, numeric = lists.positions(values), {}, {}, #values > 0
  for index = 1, #t do
    codes[index] = places[read(index)] or 0
  end
  for i, value in ipairs(values) do
    numeric = numeric and math.type(value) ~= nil
    words[i] = own and type(value) == "string" and own(value) or word(name, value)
  end
  local tones = (name == "status" or name == "regression")
    and tables.map(values, function(value) return TONES[value] or "bad" end)
  return {
    name = name,
    title = scale.title(name),
    numeric = numeric,
    values = values,
    words = words,
    tones = tones or nil,
    codes = codes,
  }
end

---@param columns occlua.ListedColumn[]
---@param count integer rows
---@param label string
---@return string
local function markup(columns, count, label)
  local pieces = { ('<div class="scroll" tabindex="0" role="region" aria-label="%s"><table><thead><tr>'):format(label) }
  for _, column in ipairs(columns) do
    local class = column.numeric and ' class="number"' or ""
    pieces[#pieces + 1] = ('<th scope="col"%s>%s</th>'):format(class, html.escape(column.title))
  end
  pieces[#pieces + 1] = "</tr></thead><tbody>"
  for index = 1, count do
    pieces[#pieces + 1] = "\n<tr>"
    for _, column in ipairs(columns) do
      local code = column.codes[index]
      local class = column.numeric and "number" or column.tones and column.tones[code] or "words"
      pieces[#pieces + 1] = ('<td class="%s">%s</td>'):format(class, html.escape(column.words[code] or ""))
    end
    pieces[#pieces + 1] = "</tr>"
  end
  return table.concat(pieces) .. "</tbody></table></div>"
end

---@param column occlua.ListedColumn
---@param shown boolean
---@return string json without the words that only repeat their values
local function encode(column, shown)
  local words = {}
  for i, value in ipairs(column.values) do
    words[i] = column.words[i] ~= tostring(value) and column.words[i] or 0
  end
  return ('{"about":%s,"values":%s,"words":%s,"codes":[%s]}'):format(
    json.encode(maps.merge(maps.pick(column, { "name", "title", "numeric", "tones" }), { shown = shown })),
    html.list(column.values),
    html.list(words),
    table.concat(column.codes, ",")
  )
end

---@param t occlua.Table
---@param given { title: string?, search: boolean? }
---@return string markup
---@return boolean scripted whether it needs listing.js
function listing.draw(t, given)
  local kept, label = #t > MOST_ROWS and t:head(MOST_ROWS) or t, html.escape(given.title or "Table")
  local names, scripted = t.look.columns or t.columns, given.search or given.search == nil and #t > PAGE_ROWS
  local is_shown = lists.positions(names)
  local others = lists.filter(scripted and t.columns or {}, function(name) return not is_shown[name] end)
  local columns = tables.map(lists.concat(names, others), function(name)
    local column = column_of(kept, name)
    return (#column.values > 0 or #t == 0) and column
  end)
  local shown = lists.filter(columns, function(column) return is_shown[column.name] end)
  local cut = #kept < #t
      and ("<p>These are the first %s of %s rows.</p>"):format(text.grouped(#kept), text.grouped(#t))
    or ""
  if not scripted then
    return ('<div class="card">%s</div>%s'):format(markup(shown, #kept, label), cut), false
  end
  local data = tables.map(columns, function(column) return encode(column, is_shown[column.name] ~= nil) end)
  local listed = ('<div class="card listing">%s%s%s</div>%s'):format(
    html.asset "listing.html",
    markup(shown, math.min(#kept, PAGE_ROWS), label),
    html.data(('{"count":%d,"pageRows":%d,"columns":[%s]}'):format(#kept, PAGE_ROWS, table.concat(data, ",\n"))),
    cut
  )
  return listed, true
end

return listing
