-- The winner of a tuning run as a C header.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local results = require "occlua.results"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local header = {}

---A name that doesn't start with a capital is no define, and as a macro it would replace a variable.
---@param name string
---@return string
local function macro_of(name)
  return (requests.is_define(name) and name or "TUNED_" .. name:upper():gsub("[^%w]", "_"))
end

---@param words string
---@return string
local function comment(words) return "/* " .. words:gsub("%*/", "* /"):gsub("%c", " ") .. " */" end

---@param row table
---@param names string[]
---@return string[] lines
local function defines_of(row, names)
  local lines =
    { comment(("%s%s"):format(row.card or "The winner", row.time_us and ": " .. text.duration(row.time_us) or "")) }
  for _, name in ipairs(names) do
    local value = row[name]
    local sides = type(value) == "string" and value:find "^[1-9]%d*x[%dx]+$" and value:gsub("x", ", ")
    lines[#lines + 1] = value ~= nil
        and ("#define %s %s"):format(macro_of(name), sides or requests.spell(value) or "")
      or nil
  end
  return lines
end

---Writes the winner as a C header. With several winners, it chooses by macros that its user defines first: those of
---the sizes, and TUNED_CARD for the model of card, counted from 1.
---@param about occlua.Tuning
---@param path string
function header.emit(about, path)
  about = results.check_about("occ.emit", about)
  local winners = about.winners
  if #winners == 0 then
    problem.fail("there is no winner to write to %s", tostring(path))
  end
  local is_size, cards =
    lists.positions(#winners > 1 and about.sizes or {}),
    lists.distinct(tables.map(winners, function(row) return row.card end))
  local names = lists.filter(about.parameters, function(name) return not is_size[name] end)
  local lines = { comment "Written by occlua tune.", "#pragma once", "" }
  for i, row in ipairs(winners) do
    local tests = tables.map(
      maps.keys(is_size),
      function(name)
        return math.tointeger(tonumber(row[name]) or 0.5) and ("%s == %d"):format(macro_of(name), row[name])
          or ("defined(%s_%s)"):format(macro_of(name), tostring(row[name]):gsub("[^%w]", "_"))
      end
    )
    tests[#tests + 1] = #cards > 1 and "TUNED_CARD == " .. lists.positions(cards)[row.card] or nil
    lines = lists.concat(
      lines,
      { #winners > 1 and (i == 1 and "#if " or "#elif ") .. table.concat(tests, " && ") or nil },
      defines_of(row, names)
    )
  end
  local ending = #winners > 1
      and { "#else", '#error "no tuned configuration fits; define the macros that are tested above"', "#endif" }
    or nil
  files.write(options.value("occ.emit", values.word, path), table.concat(lists.concat(lines, ending), "\n") .. "\n")
end

return header
