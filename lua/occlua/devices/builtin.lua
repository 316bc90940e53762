-- The built-in capabilities and products. docs/devices.md says how sure each is.
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"

local builtin = {}

local TEXT = lists.positions { "name", "aliases", "cc", "architecture", "carveouts_kib", "sm_groups" }

---These files have no quotes, and splitting them costs less than setting up the CSV reader.
---@param name string
---@return table[] rows
local function read(name)
  local lines, header, rows = host.read("lua/occlua/devices/" .. name):gmatch "[^\r\n]+", {}, {}
  for key in lines():gmatch "[^,]+" do
    header[#header + 1] = key
  end
  for line in lines do
    local row, column = {}, 0
    for cell in line:gmatch "([^,]*),?" do
      column = column + 1
      if cell ~= "" then
        row[header[column]] = TEXT[header[column]] and cell or tonumber(cell) or cell == "true"
      end
    end
    rows[#rows + 1] = row
  end
  return rows
end

---@param text string?
---@param scale integer
---@return integer[]
local function numbers(text, scale)
  local list = {}
  for digits in (text or ""):gmatch "%d+" do
    list[#list + 1] = tonumber(digits) * scale
  end
  return list
end

---Oldest first, and also by `cc`.
---@type table<integer|string, occlua.Device>
builtin.capabilities = read "capabilities.csv"
for _, row in ipairs(builtin.capabilities --[=[@as table[]]=]) do
  row.name, row.arch = row.cc, "sm_" .. row.cc:gsub("%.", "")
  row.carveouts, row.carveouts_kib = numbers(row.carveouts_kib, 1024), nil
  row.max_block = { row.max_threads_per_block, row.max_threads_per_block, 64 }
  row.max_grid, row.max_grid_x = { row.max_grid_x, 65535, 65535 }, nil
  builtin.capabilities[row.cc] = row
end

---What is left of a name when maker, brand, case and punctuation are set aside.
---@param name string
---@return string
function builtin.key(name)
  local key = name:lower():gsub("[%p%s]", ""):gsub("^nvidia", ""):gsub("^geforce", ""):gsub("^tesla", "")
  return key ~= "" and key or name
end

---@class occlua.Product
---@field spellings string[] its name, then its aliases
---@field own table the fields that it adds to its capability

---@type table<integer|string, occlua.Product>?
local products

---In the table's order, and also by the key of each spelling.
---@return table<integer|string, occlua.Product>
function builtin.products()
  if products then
    return products
  end
  products = {}
  for i, row in ipairs(read "products.csv") do
    local product = { spellings = {}, own = row }
    for spelling in (row.name .. "|" .. (row.aliases or "")):gmatch "[^|]+" do
      table.insert(product.spellings, spelling)
      products[builtin.key(spelling)] = product
    end
    local groups = row.sm_groups --[[@as string?]]
    row.aliases, row.sm_groups = nil, groups and numbers(groups, 1)
    products[i] = product
  end
  return products
end

return builtin
