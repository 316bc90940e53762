-- The parts of demangled C++ names.
local names = {}

local ANONYMOUS = "(anonymous namespace)::"
local DEPTH = { ["<"] = 1, ["("] = 1, ["["] = 1, ["{"] = 1, [">"] = -1, [")"] = -1, ["]"] = -1, ["}"] = -1 }

---@param text string
---@return string[] items between the commas that no bracket encloses
function names.split(text)
  local items, depth, start = {}, 0, 1
  for at, character in (text .. ","):gmatch "()([][<>(){},])" do
    depth = depth + (DEPTH[character] or 0)
    if character == "," and depth == 0 then
      items[#items + 1], start = text:sub(start, at - 1):match "^%s*(.-)%s*$", at + 1
    end
  end
  return items[1] == "" and {} or items
end

---@param name string as "void ns::gemm<float, 8>(float*, int)"
---@return string callable as "ns::gemm<float, 8>", which is how C++ source refers to it
---@return string[]? parameters their types, if the name has them
function names.parts(name)
  local reversed = name:reverse():match "^%b)("
  local callable = name:sub(1, #name - #(reversed or "")):gsub("^void ", ""):gsub(ANONYMOUS:gsub("%p", "%%%0"), "")
  return callable, reversed and names.split(reversed:reverse():sub(2, -2))
end

---@param name string
---@return string
local function squeezed(name) return (name:gsub("%s", ""):gsub("^::", ""):gsub("%f[%w](%d+)[ul]+%f[%W]", "%1")) end

---Ways to spell a name, the most exact first.
---@param kernel { name: string, symbol: string }
---@return string[]
local function spellings(kernel)
  local callable = names.parts(kernel.name)
  local stem = callable:gsub("%b<>$", "")
  local last = stem:match "[^:]*$"
  return {
    kernel.symbol,
    kernel.name,
    (kernel.name:gsub("^void ", "")),
    callable,
    last .. callable:sub(#stem + 1),
    stem,
    last,
  }
end

---The kernels that a user means by a symbol, a whole name, or a name without some of its parts.
---@generic K
---@param wanted string
---@param kernels K[] each with `name` and `symbol`
---@return K[]
function names.match(wanted, kernels)
  local best, matches = math.huge, {}
  for _, kernel in ipairs(kernels) do
    for rank, spelling in ipairs(spellings(kernel)) do
      if rank <= best and squeezed(spelling) == squeezed(wanted) then
        matches = rank < best and {} or matches
        best, matches[#matches + 1] = rank, kernel
        break
      end
    end
  end
  return matches
end

---A name for a terminal: without its parameters, and with as much of the rest as fits.
---@type fun(name: string, width: integer): string
names.shorten = require("occlua.native.binary").shorten

---The characters that a name takes in a table or a message.
names.WIDTH = 60

---@param name string
---@return string
function names.brief(name) return names.shorten(name, names.WIDTH) end

return names
