-- How a trace looks on a terminal. All its columns would take some 200 characters, so it shows the most useful ones
-- that fit, and gives the room that is left to the names.
local layout = require "occlua.formats.layout"
local lists = require "occlua.base.lists"
local names = require "occlua.code.names"
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

local look = {}

-- The columns that may stand beside the name, the most useful first.
local BY_USE = {
  "total_us", "share", "flags", "occupancy", "registers", "launches", "block", "grid", "limited_by", "time_us", "waves",
  "dynamic_smem", "static_smem", "stack", "blocks_per_sm", "tail",
}
local GAP = 2 -- between columns
local NARROWEST_NAME = 16
local NAME_SHARE = 4 -- names that need it get at least one part in so many of the width
local WIDTH_OF_FILE = 160 -- for output that goes to a file or a pipe

---@return integer width of standard output
local function output_width()
  if terminal.width(1) or os.getenv "COLUMNS" then
    return (text.screen(io.stdout))
  end
  return WIDTH_OF_FILE
end

---@param t occlua.Table
---@param most integer
---@return integer width of its longest name once shortened, up to `most`
local function name_width(t, most)
  local read = t:reader "name"
  local width = #"name"
  for index = 1, #t do
    width = math.max(width, #names.brief(read(index)))
    if width >= most then
      return most
    end
  end
  return width
end

---@param t occlua.Table
---@param name string
---@return boolean whether the column says nothing: it is empty or, for an amount of memory, all zeros
local function is_blank(t, name)
  local read = t:reader(name)
  local is_memory = name == "stack" or name:find "smem$" ~= nil
  for index = 1, #t do
    local cell = read(index)
    if cell ~= nil and not (is_memory and cell == 0) then
      return false
    end
  end
  return true
end

---@param t occlua.Table a trace, or some of its rows
---@param width integer? in characters; that of standard output by default
---@return occlua.Look
function look.of(t, width)
  width = width or output_width()
  local least_for_names = name_width(t, math.min(names.WIDTH, math.max(NARROWEST_NAME, width // NAME_SHARE)))
  local room = width - least_for_names
  local is_shown = { name = true }
  for _, name in ipairs(BY_USE) do
    if GAP + #name <= room and not is_blank(t, name) then
      local needed = GAP + layout.column(t, name, tostring, { { 1, #t } }).width
      if needed <= room then
        is_shown[name] = true
        room = room - needed
      end
    end
  end
  local for_names = math.max(NARROWEST_NAME, math.min(names.WIDTH, least_for_names + room))
  return {
    columns = lists.filter(t.columns, function(name) return is_shown[name] end),
    cells = { name = function(name) return names.shorten(name, for_names) end },
  }
end

return look
