-- Visits the events of a Chrome trace. Decoded whole, a trace would take many times its size in memory, so it is
-- decoded in pieces. A piece ends between two objects, and is made valid JSON by the brackets of the list of events. If
-- that place was really inside an event or a string, the piece isn't valid, and a longer one is tried.
local native = require "occlua.native.json"
local problem = require "occlua.base.problem"

local events = {}

local PIECE_SIZE = 1 << 18
local NO_NUMBER = '": null'
local NON_FINITE = { inf = NO_NUMBER, nan = NO_NUMBER, Infinity = NO_NUMBER, NaN = NO_NUMBER }
local HUGE_INTEGER = '(": ?%-?' .. ("%d"):rep(19) .. "%d*)([,}%s])"

---What stands around the list of events.
---@class occlua.Brackets
---@field opening string
---@field closing string

---@type occlua.Brackets, occlua.Brackets
local OF_LIST, OF_OBJECT = { opening = "[", closing = "]" }, { opening = '{"traceEvents":[', closing = "]}" }

---Profilers write `inf` for a rate over no time, and unsigned numbers of 64 bits. The JSON reader takes neither.
---@param piece string
---@return table? value
---@return any wrong words, if there is no value
---@return integer? line of the mistake
local function decode(piece)
  local value = native.decode(piece)
  if value then
    return value
  end
  local repaired = piece:gsub('": ?%-?(%a+)', NON_FINITE):gsub(HUGE_INTEGER, "%1.0%2")
  return native.decode(repaired)
end

---@param path string
---@param before string the text before the piece that is wrong
---@param words string of the JSON reader
---@param line integer within that piece
---@return any never
local function refuse(path, before, words, line)
  local _, lines_before = before:gsub("\n", "\n")
  if words:find "end of file$" or words:find "^premature end" then
    problem.raise("%s: the file is cut short at line %d; expected a whole Chrome trace", path, lines_before + line)
  end
  problem.raise("%s:%d: not valid JSON: %s; expected a whole Chrome trace", path, lines_before + line, words)
end

---@param path string
---@param text string
---@param start integer 1, or where an event starts
---@param brackets occlua.Brackets
---@return table piece decoded, in the form of the whole trace
---@return integer? next_start nil after the last piece
local function decode_piece(path, text, start, brackets)
  local opening = start == 1 and "" or brackets.opening
  local last, next_start = text:find("}%s*,%s*{", start + PIECE_SIZE)
  while last do
    local piece = decode(opening .. text:sub(start, last) .. brackets.closing)
    if piece then
      return piece, next_start
    end
    last, next_start = text:find("}%s*,%s*{", last + (last - start))
  end
  local rest, wrong, line = decode(opening .. text:sub(start))
  if not rest then
    return refuse(path, text:sub(1, start - 1), wrong, line --[[@as integer]])
  end
  return rest, nil
end

---@param path string for messages
---@param text string an object with `traceEvents`, or a bare list of them
---@param visit fun(event: table)
function events.each(path, text, visit)
  local is_list = text:find "^%s*%[" ~= nil
  local brackets = is_list and OF_LIST or OF_OBJECT
  ---@type integer?
  local start = 1
  while start do
    local piece
    piece, start = decode_piece(path, text, start, brackets)
    local list = is_list and piece or piece.traceEvents
    if type(list) == "table" then
      for _, event in pairs(list) do -- a null would stop ipairs
        if type(event) == "table" then
          visit(event)
        end
      end
    end
  end
end

return events
