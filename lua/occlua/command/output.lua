-- Where a command's result, remarks and files go.
local files = require "occlua.base.files"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local terminal = require "occlua.native.terminal"
local text = require "occlua.base.text"

local output = {}

---@class occlua.Output
---@field format string
---@field aside file* for plots and advice: standard output, unless a program is to read that
local Output = {}
Output.__index = Output

---Prints a Table, or one result.
---@param result table
---@param keys string[]? the fields of one result, in order
function Output:result(result, keys)
  local Table = require "occlua.table"
  if not Table.is_table(result) and self.format == "json" then
    io.stdout:write(require("occlua.base.json").encode(result, keys), "\n")
  else
    local t = Table.is_table(result) and result or Table.of_rows({ result }, keys)
    t:check_size "the output"
    require("occlua.table.write").to(t, self.format, function(piece) io.stdout:write(piece) end)
  end
  io.stdout:flush()
end

---Prints a paragraph for people.
---@param format string
---@param ... any
function Output:say(format, ...)
  local width = terminal.width(self.aside == io.stdout and 1 or 2) and math.min(100, (text.screen(self.aside)))
  self.aside:write(width and text.wrap(format:format(...), width) or format:format(...), "\n"):flush()
end

-- What a flag may replace, by the start of the file or by its extension.
local OUTPUTS = { html = { "^%s*<", "^html?$" }, emit = { "^/%* Written by occlua", "^c?u?h[hp]*$" } }

---Refuses before the work what would fail after it, or would replace a file that was meant as an input.
---@param key string
---@param path string
local function check_output(key, path)
  local start = files.kind(path) == "file" and files.head(path) or ""
  if files.kind(paths.folder_of(path)) ~= "folder" or files.kind(path) == "folder" then
    problem.usage(
      "--%s: can't write %s: %s",
      key,
      path,
      files.kind(path) and "it is a folder" or "its folder doesn't exist"
    )
  elseif start ~= "" and not start:find(OUTPUTS[key][1]) and not paths.extension_of(path):find(OUTPUTS[key][2]) then
    problem.usage("--%s: %s is a file of another kind, and isn't overwritten; choose another name", key, path)
  end
end

-- With one of these, a command has more to do than print.
local WRITING = { "html", "emit", "output", "store", "t4", "kernel_tuner" }

---@param given table what the command line says
---@return occlua.Output
function output.new(given)
  for key in pairs(OUTPUTS) do
    if type(given[key]) == "string" then
      check_output(key, given[key])
    end
  end
  if next(maps.pick(given, WRITING)) then
    require("occlua.native.host").outlast_pipes()
  end
  local format = given.format or "table"
  return setmetatable({ format = format, aside = format == "table" and io.stdout or io.stderr }, Output)
end

return output
