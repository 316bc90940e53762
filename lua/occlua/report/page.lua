-- One self-contained web page, put together from parts. Whatever a part is given stays text.
local Table = require "occlua.table"
local files = require "occlua.base.files"
local html = require "occlua.report.html"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local page = {}

local escape = html.escape

---@class occlua.Page
---@field package title string
---@field package subtitle string?
---@field package parts { markup: string, tile: string? }[] neighbours with the same size of tile share rows
---@field package assets string[] the names of its styles and scripts
local Page = {}
Page.__index = Page

local TONE = values.one_of { "good", "bad", "quiet" }
local TILE, SMALL = { width = 540, height = 320 }, 380
local PNG_SIGNATURE = "\137PNG\r\n\26\n"

---@type occlua.Check
local function printable(value)
  if type(value) == "string" or type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  return values.expected("text or a number", value)
end

---@param place string
---@param list any
---@return { [1]: string, [2]: string, tone: string? }[]
local function read_pairs(place, list)
  return tables.map(
    options.value(place, values.list_of(values.table), list),
    function(pair) return options.read(place, { printable, printable, tone = TONE }, pair, { 1, 2 }) end
  )
end

---@param method string
---@param t any
local function check_table(method, t)
  if not Table.is_table(t) then
    problem.raise("%s: expected a Table, got %s; occ.table(rows) makes one", method, values.show(t))
  end
end

---@param given { title: string, subtitle: string? }
---@return occlua.Page
function page.new(given)
  local checked = options.read("occ.report.page", { title = printable, subtitle = printable }, given, { "title" })
  return setmetatable(maps.merge(checked, { parts = {}, assets = { "page.css" } }), Page)
end

---Adds markup as it is. This is for occlua's own parts, which escape what they are given.
---@param markup string
---@param assets string[]? files of report/web that it needs
---@param tile "small"|"large"|nil
---@return occlua.Page self
function Page:add(markup, assets, tile)
  self.parts[#self.parts + 1] = { markup = markup, tile = tile }
  for _, name in ipairs(assets or {}) do
    self.assets[lists.positions(self.assets)[name] or #self.assets + 1] = name
  end
  return self
end

---@param words string
---@param level 2|3|nil
---@return occlua.Page self
function Page:heading(words, level)
  options.self(self, Page, "page:heading")
  local tag = "h" .. options.value("page:heading: level", values.integer(2, 3), level or 2)
  return self:add(("<%s>%s</%s>"):format(tag, escape(options.value("page:heading", printable, words)), tag))
end

---@param words string a paragraph
---@param tone "good"|"bad"|"quiet"|nil
---@return occlua.Page self
function Page:text(words, tone)
  options.self(self, Page, "page:text")
  local class = tone and (' class="%s"'):format(options.value("page:text: tone", TONE, tone)) or ""
  return self:add(("<p%s>%s</p>"):format(class, escape(options.value("page:text", printable, words))))
end

---@param class string
---@param list { [1]: string, [2]: string, tone: string? }[]
---@return string
local function definitions(class, list)
  local items = tables.map(
    list,
    function(pair)
      return ('<div><dt>%s</dt><dd class="%s">%s</dd></div>'):format(
        escape(pair[1]),
        pair.tone or "",
        escape(pair[2])
      )
    end
  )
  return ('<dl class="%s">%s</dl>'):format(class, table.concat(items))
end

---A row of large numbers.
---@param list { [1]: string, [2]: any, tone: string? }[] each a name and its value
---@return occlua.Page self
function Page:figures(list)
  options.self(self, Page, "page:figures")
  return self:add(definitions("figures", read_pairs("page:figures", list)))
end

---Names with their values, a line for each.
---@param list { [1]: string, [2]: any, tone: string? }[]
---@return occlua.Page self
function Page:facts(list)
  options.self(self, Page, "page:facts")
  return self:add(definitions("facts card", read_pairs("page:facts", list)))
end

---@param given occlua.Provenance? what it leaves out is this machine's
---@return occlua.Page self
function Page:provenance(given)
  options.self(self, Page, "page:provenance")
  local checks = { card = printable, driver = printable, compiler = printable, command = printable }
  local facts = require("occlua.report.provenance").facts(options.read("page:provenance", checks, given))
  return self:heading("Where this came from"):facts(facts)
end

---@param made occlua.Chart
---@param size { width: integer?, height: integer? }? in pixels; one wider than a tile has a row to itself
---@return occlua.Page self
function Page:chart(made, size)
  local chosen = maps.merge(TILE, maps.pick(size or {}, { "width", "height" }))
  local drawn = require("occlua.report.svg").draw(made, chosen, true)
  if chosen.width > TILE.width then
    return self:add(('<figure class="card wide" tabindex="0">%s</figure>'):format(drawn))
  end
  return self:add(('<figure class="card">%s</figure>'):format(drawn), nil, chosen.width <= SMALL and "small" or "large")
end

---@param t occlua.Table
---@param given occlua.PlotOptions
---@return occlua.Page self
function Page:plot(t, given)
  options.self(self, Page, "page:plot")
  check_table("page:plot", t)
  t:check_size "page:plot"
  local made, checked = require("occlua.report.plot").chart(t, given)
  if checked.file or checked.to then
    problem.raise "page:plot: this draws in the page, so it takes no file; t:plot does"
  end
  return self:chart(made, checked)
end

---@param t occlua.Table
---@param given { title: string?, search: boolean? }? by default, a long Table can be searched and sorted
---@return occlua.Page self
function Page:table(t, given)
  options.self(self, Page, "page:table")
  check_table("page:table", t)
  local checked = options.read("page:table", { title = printable, search = values.boolean }, given)
  local markup, scripted = require("occlua.report.listing").draw(t, checked)
  if checked.title then
    self:heading(checked.title, 3)
  end
  return self:add(markup, scripted and { "dom.js", "listing.js" } or nil)
end

---@param given { name: string, png: string } the bytes of a PNG file
---@return occlua.Page self
function Page:image(given)
  options.self(self, Page, "page:image")
  local image = options.read("page:image", { name = printable, png = values.string }, given, { "name", "png" })
  if image.png:sub(1, #PNG_SIGNATURE) ~= PNG_SIGNATURE then
    problem.raise "page:image: png: expected the bytes of a PNG file"
  end
  local format =
    '<figure class="card"><img alt="%s" src="data:image/png;base64,%s"><figcaption>%s</figcaption></figure>'
  return self:add(format:format(escape(image.name), html.base64(image.png), escape(image.name)), nil, "large")
end

---@return string html the whole page
function Page:format()
  options.self(self, Page, "page:format")
  local body = {}
  for i, part in ipairs(self.parts) do
    local before, after = self.parts[i - 1] or {}, self.parts[i + 1] or {}
    body[i] = (part.tile and part.tile ~= before.tile and '<div class="tiles ' .. part.tile .. '">' or "")
      .. part.markup
      .. (part.tile and part.tile ~= after.tile and "</div>" or "")
  end
  local function assets(extension, format)
    return table.concat(
      tables.map(
        self.assets,
        function(name) return paths.extension_of(name) == extension and format:format(html.asset(name)) end
      )
    )
  end
  return (
    html.asset("page.html"):gsub("{{(%a+)}}", {
      title = escape(self.title),
      subtitle = self.subtitle and ("<p>%s</p>"):format(escape(self.subtitle)) or "",
      styles = assets("css", "<style>\n%s</style>\n"),
      body = table.concat(body, "\n"),
      version = require "occlua.base.version",
      scripts = assets("js", "<script>\n%s</script>\n"),
    })
  )
end

---@param path string
function Page:save(path)
  options.self(self, Page, "page:save")
  files.write(options.value("page:save", values.word, path), self:format())
end

return page
