-- t:plot: in the terminal, or as a file.
local chart = require "occlua.report.chart"
local files = require "occlua.base.files"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local plot = {}

---@class occlua.PlotOptions
---@field x string
---@field y string
---@field by string? a series for each value of this column
---@field value string? what a heat map shows
---@field kind "line"|"steps"|"bars"|"scatter"|"heat"|nil by default what suits the columns
---@field log "x"|"y"|"xy"|"value"|nil
---@field mark any[]? a point to show, as {x, y}
---@field title string?
---@field width integer? in characters, or in pixels for a file
---@field height integer?
---@field file string? ending in .svg or .html
---@field to file*? standard output by default

local CHECKS = {
  x = values.string,
  y = values.string,
  by = values.string,
  value = values.string,
  kind = values.one_of { "line", "steps", "bars", "scatter", "heat" },
  log = values.one_of { "x", "y", "xy", "value" },
  mark = values.table,
  title = values.string,
  width = values.integer(20, 10000),
  height = values.integer(3, 10000),
  file = values.word,
  to = function(value)
    if io.type(value) == "file" then
      return value
    end
    return values.expected("an open file, such as io.stderr", value)
  end,
}

---@param t occlua.Table
---@param given occlua.PlotOptions
---@return occlua.Chart
---@return occlua.PlotOptions checked
function plot.chart(t, given)
  local checked = options.read("t:plot", CHECKS, given, { "x", "y" })
  return chart.new(t, checked), checked
end

---@param t occlua.Table
---@param given occlua.PlotOptions
function plot.draw(t, given)
  local made, checked = plot.chart(t, given)
  if not checked.file then
    local file = checked.to or io.stdout
    local columns, colour = text.screen(file)
    local screen = {
      width = checked.width or math.max(20, math.min(columns, 100)),
      height = checked.height or 13,
      colour = colour,
    }
    file:write(require("occlua.report.terminal").draw(made, screen)):flush()
  elseif paths.extension_of(checked.file) == "svg" then
    files.write(checked.file, require("occlua.report.svg").draw(made, checked))
  elseif paths.extension_of(checked.file) == "html" then
    require("occlua.report.page")
      .new { title = checked.title or made.y.title }
      :chart(made, { width = checked.width or 960, height = checked.height or 480 })
      :save(checked.file)
  else
    problem.raise("t:plot: can't tell the format of %s; end it in .svg or .html", checked.file)
  end
end

return plot
