-- A Table as a web page of its own, with no script. table.html is the page around it.
local files = require "occlua.base.files"
local layout = require "occlua.formats.layout"
local text = require "occlua.base.text"

---@class occlua.HtmlFormat: occlua.TableFormat
local format = { extension = "html" }

local PAGE = "occlua:lua/occlua/formats/pages/table.html"

---@param tag "th"|"td"
---@param column occlua.ShownColumn
---@param content string
---@return string
local function element(tag, column, content)
  local class = column.is_numeric and ' class="number"' or ""
  return ("<%s%s>%s</%s>"):format(tag, class, content, tag)
end

---@param t occlua.Table
---@param emit occlua.Emit
function format.write(t, emit)
  local columns = layout.all_columns(t, text.html)
  local before, after = files.read(PAGE):match "^(.*)<!%-%- rows %-%->\n(.*)$"
  emit(before .. "<thead>\n<tr>")
  for i, column in ipairs(columns) do
    emit(element("th", column, text.html(t.columns[i])))
  end
  emit "</tr>\n</thead>\n<tbody>\n"
  for index = 1, #t do
    emit "<tr>"
    for _, column in ipairs(columns) do
      emit(element("td", column, column.words[column.read(index)]))
    end
    emit "</tr>\n"
  end
  emit("</tbody>\n" .. after)
end

return format
