-- Reads what `occlua inspect` saved as JSON or CSV, also after a spreadsheet has changed its headings or added a total.
-- Only the facts are taken: the occupancy is worked out again.
local facts = require "occlua.inspect.facts"
local lists = require "occlua.base.lists"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local IS_TEXT = lists.positions { "name", "symbol", "arch", "required_cluster", "from" }
local check_figure = values.integer(0, 1 << 40)

---@param input occlua.Input
---@return "json"? format if it opens as a list of objects, an empty list, or one row
local function opens_as_json(input)
  local text = input:text()
  if text:find "^%s*%[%s*[{%]]" or text:find '^%s*{%s*"name"' then
    return "json"
  end
  return nil
end

---@param input occlua.Input
---@return "csv"? format if it has a column that only a baseline would have
local function has_csv_heading(input)
  if input:text():sub(1, 4096):lower():find 'spill[_ ]stores"? *[,;\t]' then
    return "csv"
  end
  return nil
end

---@param saved occlua.Table
---@return table<string, string> headings by the fact that they spell, as "Static smem" spells static_smem
local function headings_of(saved)
  local headings = {}
  for _, heading in ipairs(saved.columns) do
    local fact = heading:lower():gsub(" ", "_")
    headings[fact] = heading
  end
  return headings
end

---@param place string the file and the row's number
---@param row table<string, any>
---@param headings table<string, string>
---@return table<string, any> kernel its facts, checked
local function read_row(place, row, headings)
  if type(row[headings.name]) ~= "string" or not row[headings.registers] then
    problem.raise("%s has no name or no registers, so this isn't the output of occlua inspect", place)
  end
  local kernel = {}
  for _, fact in ipairs(facts.NAMES) do
    local cell = row[headings[fact]]
    if cell ~= nil then
      local check = IS_TEXT[fact] and values.string or check_figure
      local value, wrong = check(cell)
      if wrong then
        problem.raise("%s: %s: %s", place, fact, wrong)
      end
      kernel[fact] = value
    end
  end
  return kernel
end

---@param kernel table<string, any> from the last row
---@return boolean whether that row is a spreadsheet's total
local function is_total(kernel)
  return kernel.name:lower():find "^total" ~= nil and not kernel.symbol and not kernel.arch
end

---@param input occlua.Input
---@param format "json"|"csv"
---@return occlua.KernelColumns
local function read(input, _, format)
  local load = require "occlua.formats.load" -- only here, as it is in a layer above this one
  local saved
  if format == "json" then
    saved = load.json(input.path, input:text())
  else
    saved = load.csv(input.path, input:text())
  end

  local headings = headings_of(saved)
  local kernels = {}
  for i, row in ipairs(saved) do
    kernels[i] = read_row(("%s: row %d"):format(input.path, i), row, headings)
  end
  if #kernels > 1 and is_total(kernels[#kernels]) then
    table.remove(kernels)
  end
  for _, kernel in ipairs(kernels) do
    kernel.symbol = kernel.symbol or kernel.name
  end
  return facts.as_columns(kernels, "lists no kernel")
end

---@type occlua.Reader
return {
  signs = {
    { certainty = 80, find = opens_as_json },
    { certainty = 20, find = has_csv_heading },
  },
  read = read,
}
