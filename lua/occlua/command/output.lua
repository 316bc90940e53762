-- Where a command's result, remarks and files go. Standard output has nothing but the result when a program reads it.
local files = require "occlua.base.files"
local formats = require "occlua.formats"
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

local output = {}

local WIDEST_PARAGRAPH = 100

---@class occlua.Output
---@field format string
---@field aside file* for plots and advice: standard output, unless a program is to read that
local Output = {}
Output.__index = Output

---@type occlua.Emit
local function print_piece(piece) io.stdout:write(piece) end

---Prints a Table, or one result.
---@param result occlua.Table|table<string, any>
---@param keys string[]? the fields of one result, in order
function Output:result(result, keys)
  local Table = require "occlua.table" -- here, for the sake of start-up time
  local format = formats.table_format(self.format)
  if Table.is_table(result) then
    result:check_size "the output"
    format.write(result, print_piece)
  elseif format.write_one then
    format.write_one(result, keys, print_piece)
  else
    format.write(Table.of_rows({ result }, keys), print_piece)
  end
  io.stdout:flush()
end

---Prints a paragraph for people, wrapped if it goes to a terminal.
---@param format string
---@param ... any
function Output:say(format, ...)
  local paragraph = format:format(...)
  local descriptor = self.aside == io.stdout and 1 or 2
  if terminal.width(descriptor) then
    local columns = text.screen(self.aside)
    paragraph = text.wrap(paragraph, math.min(columns, WIDEST_PARAGRAPH))
  end
  self.aside:write(paragraph, "\n"):flush()
end

---A flag that may replace only a file of its own kind, which is told by either of two patterns.
---@class occlua.GuardedFlag
---@field key string
---@field start string how such a file starts
---@field extension string

---@type occlua.GuardedFlag[]
local GUARDED_FLAGS = {
  { key = "html", start = "^%s*<", extension = "^html?$" },
  { key = "emit", start = "^/%* Written by occlua", extension = "^c?u?h[hp]*$" },
}

---Refuses before the work what would fail after it, or would replace a file that was meant as an input.
---@param flag occlua.GuardedFlag
---@param path string
local function check_output(flag, path)
  local kind = files.kind(path)
  if kind == "folder" then
    problem.usage("--%s: can't write %s: it is a folder", flag.key, path)
  elseif files.kind(paths.folder_of(path)) ~= "folder" then
    problem.usage("--%s: can't write %s: its folder doesn't exist", flag.key, path)
  elseif kind == "file" then
    local start = files.head(path)
    local is_same_kind = start:find(flag.start) or paths.extension_of(path):find(flag.extension)
    if start ~= "" and not is_same_kind then
      problem.usage("--%s: %s is a file of another kind, and isn't overwritten; choose another name", flag.key, path)
    end
  end
end

-- The flags that write files, besides those that are named after a tuner's format.
local WRITING_FLAGS = { "html", "emit", "output", "store" }

---@param arguments occlua.CommandLine
---@return boolean whether the command has more to do than print
local function writes_files(arguments)
  for key in pairs(arguments) do
    if lists.contains(WRITING_FLAGS, key) or formats.is_exported(key) then
      return true
    end
  end
  return false
end

---@param arguments occlua.CommandLine
---@return occlua.Output
function output.new(arguments)
  for _, flag in ipairs(GUARDED_FLAGS) do
    if type(arguments[flag.key]) == "string" then
      check_output(flag, arguments[flag.key])
    end
  end
  if writes_files(arguments) then
    host.outlast_pipes()
  end
  local format = arguments.format or formats.DEFAULT
  local aside = format == formats.DEFAULT and io.stdout or io.stderr
  return setmetatable({ format = format, aside = aside }, Output)
end

return output
