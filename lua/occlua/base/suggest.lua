-- Finds the known word that a mistyped one was meant to be. Case never counts.
local lists = require "occlua.base.lists"

local suggest = {}

local LONGEST = 80 -- characters that are compared, which bounds the work

---Edits between two words, where swapping neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local two_back, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local replacing = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + replacing)
      local is_swap = i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j)
      if is_swap then
        row[j] = math.min(row[j], two_back[j - 2] + 1)
      end
    end
    two_back, previous = previous, row
  end
  return previous[#b]
end

---@param character string
---@return string pattern for it and any letters after it
local function with_gap(character)
  if character:find "%w" then
    return character .. "%w-"
  end
  return "%" .. character .. "%w-"
end

---Whether `short` is a part of `long`, or has its letters in order from the start, as "regs" has of "registers".
---@param short string
---@param long string
---@return boolean
local function abbreviates(short, long)
  if #short < 3 then
    return false
  elseif long:find(short, 1, true) then
    return true
  end
  return #short <= 6 and long:find("^" .. short:gsub(".", with_gap)) ~= nil
end

---@param word string
---@param known string
---@return number? cost nil if the two aren't alike
local function unlikeness(word, known)
  local edits = distance(word, known)
  local most_edits = math.max(1, math.min(#word, #known) // 3)
  if edits <= most_edits and edits < #word then
    return edits
  elseif abbreviates(word, known) or abbreviates(known, word) then
    return 2 + edits / 100 -- just behind a word that is two edits away
  end
  return nil
end

---The known words that are like `word`, nearest first.
---@param word any
---@param known string[]
---@return string[]
function suggest.nearest(word, known)
  local wanted = tostring(word):lower():sub(1, LONGEST)
  local near, costs = {}, {}
  for _, candidate in ipairs(known) do
    if not costs[candidate] then
      costs[candidate] = unlikeness(wanted, candidate:lower():sub(1, LONGEST))
      if costs[candidate] then
        table.insert(near, candidate)
      end
    end
  end
  return lists.sorted_by(near, function(candidate) return costs[candidate] end)
end

---@param name string in lower case
---@return string stem the same for names of one family, such as tile1 and tile2, or block_x and block_y
local function stem_of(name) return (name:gsub("%d+", "0"):gsub("[xyzmnk]$", "0")) end

---@param word string in lower case
---@param known string in lower case
---@return boolean
local function is_slip(word, known)
  if word == known then
    return true
  elseif #known < 3 or #word + #known <= 6 then -- short names are often one edit apart
    return false
  end
  return stem_of(word) ~= stem_of(known) and distance(word, known:sub(1, LONGEST)) == 1
end

---A stricter match, for a word that may well be meant as it stands.
---@param word any
---@param known string[]
---@return string? known the one that it differs from by its case or by one slip, other than a digit or an axis
function suggest.slip(word, known)
  if type(word) ~= "string" or #word < 3 or #word > LONGEST then
    return nil
  end
  return lists.find(known, function(candidate) return is_slip(word:lower(), candidate:lower()) end)
end

---The end of a message about an unknown word: the nearest known one, or else all of them.
---@param word any
---@param known string[]
---@return string
function suggest.hint(word, known)
  local nearest = suggest.nearest(word, known)[1]
  if nearest then
    return ("; did you mean '%s'?"):format(nearest)
  elseif #known > 0 then
    return "; known: " .. table.concat(known, ", ")
  end
  return ""
end

return suggest
