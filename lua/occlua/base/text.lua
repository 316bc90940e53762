-- Numbers and text as people read them.
local terminal = require "occlua.native.terminal"

local text = {}

---@param count integer
---@return string as "49,152"
function text.grouped(count)
  return (("%d"):format(count):reverse():gsub("%d%d%d", "%0,"):gsub(",(%-?)$", "%1"):reverse())
end

---@param fraction number
---@return string as "62.5%"
function text.percent(fraction)
  return (("%.1f"):format(100 * fraction):gsub("%.0$", "")) .. "%"
end

---@param microseconds number
---@return string as "2.31 ms"
function text.duration(microseconds)
  local scale, unit = 1, "µs"
  if microseconds >= 999500 then
    scale, unit = 1e6, "s"
  elseif microseconds >= 999.5 then
    scale, unit = 1e3, "ms"
  end
  return ("%.3g %s"):format(microseconds / scale, unit)
end

---@param line string
---@return integer columns that it takes up
function text.width(line)
  return utf8.len(line) or #line
end

---@param line string
---@param width integer
---@param right boolean? align it to the right
---@return string
function text.pad(line, width, right)
  local blanks = (" "):rep(width - text.width(line))
  return right and blanks .. line or line .. blanks
end

---One line of at most `width` columns, with nothing that a terminal would obey.
---@param words string
---@param width integer
---@return string
function text.clip(words, width)
  local line = words:find "^%C*$" and words or words:gsub("%s*[\r\n]%s*", " "):gsub("%c", " ")
  if text.width(line) <= width then
    return line
  end
  return line:sub(1, (utf8.len(line) and utf8.offset(line, width - 2) or width - 2) - 1) .. "..."
end

---@param words string
---@param width integer
---@return string lines broken between words
function text.wrap(words, width)
  local column = 0
  return (words:gsub("(%s*)(%S+)", function(gap, word)
    local after_break = gap:match "\n([^\n]*)$"
    if not after_break and column > 0 and column + #gap + text.width(word) > width then
      gap, after_break = "\n", ""
    end
    column = (after_break and #after_break or column + #gap) + text.width(word)
    return gap .. word
  end))
end

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param words string
---@return string safe in HTML and SVG, also inside an attribute
function text.html(words)
  return (words:gsub("[%z\1-\8\11\12\14-\31]", " "):gsub("[&<>\"']", ENTITIES))
end

---@param file file*
---@return integer columns
---@return boolean colour whether the file is a terminal that wants colours
function text.screen(file)
  local columns = (file == io.stdout or file == io.stderr) and terminal.width(file == io.stdout and 1 or 2)
  local colour = columns and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  local asked = math.tointeger(tonumber(os.getenv "COLUMNS" or "") or 0) or 0
  return columns and columns > 0 and columns or asked > 0 and asked or 80, colour or false
end

return text
