-- The plan.lua that a capture comes with, for its user to edit.
local captured = require "occlua.plan.captured"
local captured_sweep = require "occlua.tune.captured_sweep"
local devices = require "occlua.devices"
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local names = require "occlua.code.names"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local plan = {}

local WIDTH = 110
local COARSE_FROM, COARSE_STEP = 96, 16 -- higher caps are thinned out, to keep the line short

---@param words string
---@return string lines
local function comment(words)
  local wrapped = text.wrap(words:gsub("%c", " "), WIDTH)
  return "-- " .. wrapped:gsub("\n", "\n-- ")
end

---@param capture occlua.Capture
---@return string[] lines
local function search_lines(capture)
  local lines = {}
  if capture.ptx then
    local all = captured_sweep.caps(capture, devices.resolve(capture.arch))
    local function is_listed(cap) return cap < COARSE_FROM or cap % COARSE_STEP == 0 or cap == all[2] end
    local caps = lists.filter(all, is_listed)
    table.sort(caps)
    lines = {
      ("  over = { max_registers = { %s } }, -- 0 is the shipped code"):format(table.concat(caps, ", ")),
      "",
    }
  end
  return lists.concat(lines, {
    "  -- To search defines and block sizes with these same arguments, name the source, and say what to vary:",
    '  -- file = "../my.cu", over = { block = { 128, 256 }, UNROLL = { 1, 4 } },',
    ("  -- launch = function(p) return { grid = math.ceil(%d / p.block) } end,"):format(
      values.volume(capture.shape.grid) * values.volume(capture.shape.block)
    ),
    '  -- flags = { "--use_fast_math" }, -- as in your build',
    "  -- check = { rtol = 1e-5 }, -- if variants may round differently",
  })
end

---@param capture occlua.Capture
---@param why_not string? it can't be tuned
function plan.write(capture, why_not)
  local launch = ("A launch of %s with a grid of %s and blocks of %s, which took %s on %s. It is from: %s"):format(
    names.brief(captured.name(capture)),
    values.label(capture.shape.grid),
    values.label(capture.shape.block),
    text.duration(capture.time_us),
    capture.card,
    capture.command
  )
  local lines = { comment(launch) }
  if why_not then
    table.insert(lines, comment(why_not .. "."))
  end
  local differing = why_not and why_not:match "argument (%d+): %d+ of"
  if differing then
    table.insert(lines, comment(("If that may differ, say so: check = { scratch = { %s } }."):format(differing)))
  end
  lists.append(lines, { "return {", '  capture = ".",' })
  local tolerance = capture.tolerance
  if tolerance then
    local check = '  check = { type = "%s", rtol = %g, peak_rtol = %g }, -- its floats are added in no fixed order'
    table.insert(lines, check:format(tolerance.type, tolerance.rtol, tolerance.rtol))
  end
  lists.append(lines, search_lines(capture))
  files.write(capture.folder .. "/plan.lua", table.concat(lines, "\n") .. "\n}\n")
end

return plan
