-- The built-in capabilities and products, from the CSV files beside this one. docs/devices.md says how sure each is.
-- Their fields aren't checked at run time, and each has a single device object.
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local object = require "occlua.devices.object"

local builtin = {}

local IS_TEXT_COLUMN = lists.positions { "name", "aliases", "cc", "architecture", "carveouts_kib", "sm_groups" }
local MAX_BLOCK_Z = 64
local MAX_GRID_YZ = 65535

---@param column string
---@param cell string
---@return string|number|boolean
local function value_of(column, cell)
  if IS_TEXT_COLUMN[column] then
    return cell
  end
  return tonumber(cell) or cell == "true"
end

---These files have no quotes, and splitting them costs less than setting up the CSV reader.
---@param name string
---@return table<string, any>[] rows with nil for an empty cell
local function read_csv(name)
  local next_line = host.read("lua/occlua/devices/" .. name):gmatch "[^\r\n]+"
  local columns = {}
  for column in next_line():gmatch "[^,]+" do
    table.insert(columns, column)
  end
  local rows = {}
  for line in next_line do
    local row = {}
    local position = 0
    for cell in line:gmatch "([^,]*),?" do
      position = position + 1
      if cell ~= "" then
        row[columns[position]] = value_of(columns[position], cell)
      end
    end
    table.insert(rows, row)
  end
  return rows
end

---@param cell string as "0 8 16"
---@param scale integer that each is multiplied by
---@return integer[]
local function numbers_in(cell, scale)
  local numbers = {}
  for digits in cell:gmatch "%d+" do
    table.insert(numbers, tonumber(digits) * scale)
  end
  return numbers
end

---Turns the columns that aren't a device's fields into those that are.
---@param row table<string, any> of capabilities.csv; it is changed in place
---@return occlua.Device
local function as_capability(row)
  row.name = row.cc
  row.arch = "sm_" .. row.cc:gsub("%.", "")
  row.carveouts = numbers_in(row.carveouts_kib or "", 1024)
  row.carveouts_kib = nil
  row.max_block = { row.max_threads_per_block, row.max_threads_per_block, MAX_BLOCK_Z }
  row.max_grid = { row.max_grid_x, MAX_GRID_YZ, MAX_GRID_YZ }
  row.max_grid_x = nil
  return row
end

---The fields of each capability: oldest first, and also by `cc`.
---@type table<integer|string, occlua.Device>
builtin.capabilities = {}
for i, row in ipairs(read_csv "capabilities.csv") do
  local capability = as_capability(row)
  builtin.capabilities[i] = capability
  builtin.capabilities[capability.cc] = capability
end

---Reads a compute capability as people spell it: "8.6", "8,6", "sm_86", "compute_90a" or "9". It may be unknown.
---@param name string
---@return string? cc as "8.6"; nil if the name is no such spelling
---@return string variant "a", "f" or ""
function builtin.parse_capability(name)
  local lower = name:lower()
  local major, minor, variant = lower:match "^(%d%d?)[.,](%d)0?([af]?)$"
  if not major then
    major, minor, variant = lower:gsub("^compute", "sm"):match "^sm[_-]?(%d%d?)(%d)([af]?)$"
  end
  if major then
    return major .. "." .. minor, variant
  elseif lower:find "^%d%d?$" then
    return lower .. ".0", ""
  end
  return nil, ""
end

---What is left of a name when maker, brand, case and punctuation are set aside. Names with one key mean one device.
---@param name string
---@return string
function builtin.key(name)
  local key = name:lower():gsub("[%p%s]", ""):gsub("^nvidia", ""):gsub("^geforce", ""):gsub("^tesla", "")
  if key == "" then
    return name
  end
  return key
end

---@class occlua.Product
---@field spellings string[] its name, then its aliases
---@field own occlua.DeviceFields the fields that it adds to its capability

---@param row table<string, any> of products.csv
---@return occlua.Product
local function as_product(row)
  local spellings = { row.name }
  for alias in (row.aliases or ""):gmatch "[^|]+" do
    table.insert(spellings, alias)
  end
  local own = maps.without(row, { "aliases" })
  if row.sm_groups then
    own.sm_groups = numbers_in(row.sm_groups, 1)
  end
  return { spellings = spellings, own = own }
end

---@type table<integer|string, occlua.Product>?
local products

---In the table's order, and also by the key of each spelling. The table is read on first use.
---@return table<integer|string, occlua.Product>
function builtin.products()
  if products then
    return products
  end
  products = {}
  for i, row in ipairs(read_csv "products.csv") do
    local product = as_product(row)
    products[i] = product
    for _, spelling in ipairs(product.spellings) do
      products[builtin.key(spelling)] = product
    end
  end
  return products
end

---@type table<string|occlua.Product, occlua.Device> by capability and variant, as "9.0a", or by product
local objects = {}

---@param cc string one that `builtin.capabilities` has
---@param variant string "a", "f" or ""
---@return occlua.Device
function builtin.capability_device(cc, variant)
  local key = cc .. variant
  if not objects[key] then
    local capability = builtin.capabilities[cc]
    objects[key] = object.new(maps.merge(capability, { arch = capability.arch .. variant }))
  end
  return objects[key]
end

---@param product occlua.Product
---@return occlua.Device
function builtin.product_device(product)
  if not objects[product] then
    objects[product] = object.new(maps.merge(builtin.capabilities[product.own.cc], product.own))
  end
  return objects[product]
end

return builtin
