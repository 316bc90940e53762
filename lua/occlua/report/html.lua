-- Text, data and files, made safe to stand in a page.
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local text = require "occlua.base.text"

local html = {}

---@param words any
---@return string utf8 in which each byte that was none is U+FFFD, as XML refuses a whole file for one
function html.unicode(words)
  local whole, pieces, at = tostring(words), {}, 1
  while true do
    local _, wrong = utf8.len(whole, at)
    if not wrong then
      return ((table.concat(pieces) .. whole:sub(at)):gsub("\xef\xbf[\xbe\xbf]", "\u{fffd}"))
    end
    pieces[#pieces + 1], at = whole:sub(at, wrong - 1) .. "\u{fffd}", wrong + 1
  end
end

---@param words any
---@return string markup that shows them, also inside an attribute
function html.escape(words) return text.html(html.unicode(words)) end

---@param name string of a file in report/web
---@return string
function html.asset(name) return files.read("occlua:lua/occlua/report/web/" .. name) end

---@param encoded string JSON
---@param id string?
---@return string element that a script can read, and that no text inside it can end
function html.data(encoded, id)
  return ('<script type="application/json"%s>%s</script>'):format(
    id and ' id="' .. id .. '"' or "",
    (encoded:gsub("<", "\\u003c"))
  )
end

---@param cells any[] numbers, text and booleans
---@return string json with a number that a double can't hold as text
function html.list(cells)
  local encoded = {}
  for i, cell in ipairs(cells) do
    encoded[i] = json.encode(math.type(cell) and math.abs(cell + 0.0) > 2 ^ 53 and tostring(cell) or cell)
  end
  return "[" .. table.concat(encoded, ",") .. "]"
end

local DIGITS = { ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(1, -1) }

---@param bytes string
---@return string
function html.base64(bytes)
  local missing = -#bytes % 3
  local encoded = (bytes .. ("\0"):rep(missing)):gsub("...", function(three)
    local n = string.unpack(">I3", three)
    return string.char(DIGITS[(n >> 18) + 1], DIGITS[(n >> 12 & 63) + 1], DIGITS[(n >> 6 & 63) + 1], DIGITS[n % 64 + 1])
  end)
  return encoded:sub(1, #encoded - missing) .. ("="):rep(missing)
end

return html
