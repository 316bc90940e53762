-- "Did you mean ...?"
local suggest = {}

local LONGEST = 80

---Edits between two words, where swapping neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local before, previous = {}, {}
  for j = 0, #b do
    previous[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, row
  end
  return previous[#b]
end

---@param word string
---@param known string
---@return number? cost nil if the two aren't alike
local function unlikeness(word, known)
  local edits = distance(word, known)
  if edits <= math.max(1, math.min(#word, #known) // 3) and edits < #word then
    return edits
  end
  local shorter, longer = word, known
  if #word > #known then
    shorter, longer = known, word
  end
  -- A part of a name, or its letters in order from the start, as "regs" is of "registers".
  local spread = "^" .. shorter:gsub(".", function(letter)
    return (letter:find "%w" and letter or "%" .. letter) .. "%w-"
  end)
  if #shorter >= 3 and (longer:find(shorter, 1, true) or #shorter <= 6 and longer:find(spread)) then
    return 2 + edits / 100
  end
end

---The known words that are like `word`, nearest first.
---@param word any
---@param known string[]
---@return string[]
function suggest.nearest(word, known)
  local wanted, near, costs = tostring(word):lower():sub(1, LONGEST), {}, {}
  for i, candidate in ipairs(known) do
    local cost = not costs[candidate] and unlikeness(wanted, candidate:lower():sub(1, LONGEST))
    if cost then
      near[#near + 1], costs[candidate] = candidate, cost + i / 1e7
    end
  end
  table.sort(near, function(a, b) return costs[a] < costs[b] end)
  return near
end

---For a word that may well be meant as it stands.
---@param word any
---@param known string[]
---@return string? known the one that it differs from by its case or by one slip, other than a digit or an axis
function suggest.slip(word, known)
  local function stem(name) return (name:lower():gsub("%d+", "0"):gsub("[xyzmnk]$", "0")) end
  for _, candidate in ipairs(type(word) == "string" and #word >= 3 and #word <= LONGEST and known or {}) do
    local a, b = word:lower(), candidate:lower()
    if a == b or #b >= 3 and #a + #b > 6 and stem(a) ~= stem(b) and distance(a, b:sub(1, LONGEST)) == 1 then
      return candidate
    end
  end
end

---The end of a message about an unknown word: the nearest known one, or else all of them.
---@param word any
---@param known string[]
---@return string
function suggest.hint(word, known)
  local nearest = suggest.nearest(word, known)[1]
  if nearest then
    return ("; did you mean '%s'?"):format(nearest)
  end
  return #known > 0 and "; known: " .. table.concat(known, ", ") or ""
end

return suggest
