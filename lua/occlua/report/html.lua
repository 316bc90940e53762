-- Text, data and files, made safe to stand in a page.
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local lists = require "occlua.base.lists"
local text = require "occlua.base.text"

local html = {}

local REPLACEMENT = "\u{fffd}"
local NONCHARACTERS = "\xef\xbf[\xbe\xbf]" -- U+FFFE and U+FFFF
local LARGEST_EXACT = 2 ^ 53 -- JavaScript's numbers hold every integer up to this
local BASE64_DIGITS = { ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(1, -1) }

---Replaces each byte that isn't valid UTF-8, as XML refuses a whole file for one.
---@param bytes string
---@return string
local function as_unicode(bytes)
  local pieces = {}
  local start = 1
  while true do
    local _, invalid_at = utf8.len(bytes, start)
    if not invalid_at then
      break
    end
    table.insert(pieces, bytes:sub(start, invalid_at - 1) .. REPLACEMENT)
    start = invalid_at + 1
  end
  local valid = table.concat(pieces) .. bytes:sub(start)
  return (valid:gsub(NONCHARACTERS, REPLACEMENT))
end

---@param words any
---@return string markup that shows them, also inside an attribute
function html.escape(words) return text.html(as_unicode(tostring(words))) end

---@param name string of a file in report/web
---@return string content
function html.asset(name) return files.read("occlua:lua/occlua/report/web/" .. name) end

---@param encoded string JSON
---@param id string?
---@return string element that a script can read, and that no text inside it can end
function html.data(encoded, id)
  local attribute = ""
  if id then
    attribute = (' id="%s"'):format(id)
  end
  local escaped = encoded:gsub("<", "\\u003c")
  return ('<script type="application/json"%s>%s</script>'):format(attribute, escaped)
end

---@param cell number|string|boolean
---@return string json
local function encode_cell(cell)
  if math.type(cell) and math.abs(cell + 0.0) > LARGEST_EXACT then
    return json.encode(tostring(cell))
  end
  return json.encode(cell)
end

---@param cells (number|string|boolean)[]
---@return string json in which a number that JavaScript can't hold exactly is text
function html.list(cells) return "[" .. table.concat(lists.map(cells, encode_cell), ",") .. "]" end

---@param three_bytes string
---@return string four_digits
local function encode_group(three_bytes)
  local bits = string.unpack(">I3", three_bytes)
  return string.char(
    BASE64_DIGITS[(bits >> 18) + 1],
    BASE64_DIGITS[(bits >> 12 & 63) + 1],
    BASE64_DIGITS[(bits >> 6 & 63) + 1],
    BASE64_DIGITS[(bits & 63) + 1]
  )
end

---@param bytes string
---@return string
function html.base64(bytes)
  local padding = -#bytes % 3
  local encoded = (bytes .. ("\0"):rep(padding)):gsub("...", encode_group)
  return encoded:sub(1, #encoded - padding) .. ("="):rep(padding)
end

return html
