-- A format is one file. These specs add a made-up one to each folder, as if it had been built in.
local h = require "support.helpers"

local ADD = [==[
local function write_numbers(t, emit) emit("numbers: " .. table.concat(t:column "n", " ") .. "\n") end

local ADDED = {
  ["tables/line"] = {
    extension = "ln",
    write = write_numbers,
    recognises = function(text) return text:find "^numbers:" ~= nil end,
    read = function(_, text)
      local rows = {}
      for digits in text:gmatch "%d+" do
        table.insert(rows, { n = tonumber(digits) })
      end
      return require("occlua").table(rows)
    end,
  },
  ["pages/poster"] = { extension = "poster", write = write_numbers },
  ["tuners/egg_timer"] = {
    description = "an Egg Timer log",
    help = "write the rows for Egg Timer",
    recognises = function(text) return text:find "^eggs" ~= nil end,
    read = function(_, text)
      local rows = {}
      for n, time in text:gmatch "(%d+)=(%d+)" do
        table.insert(rows, { n = tonumber(n), status = "ok", time_us = tonumber(time) })
      end
      return { rows = rows, parameters = { "n" } }
    end,
    write = function(t, parameters, emit)
      emit "eggs"
      for row in t:rows() do
        emit((" %d=%d"):format(row[parameters[1]], row.time_us))
      end
    end,
  },
}

local host = require "occlua.native.host"
local embedded = host.list()
for name, format in pairs(ADDED) do
  table.insert(embedded, ("lua/occlua/formats/%s.lua"):format(name))
  package.preload["occlua.formats." .. name:gsub("/", ".")] = function() return format end
end
table.sort(embedded)
function host.list() return embedded end
occ = require "occlua"
t = occ.table { { n = 1 }, { n = 2 } }
]==]

local OCCLUA = "occlua -e 'dofile \"add.lua\"' "

local function new_folder() return h.folder { ["add.lua"] = ADD, ["in.log"] = "eggs 1=9 2=4", ["in.csv"] = "n\n1\n" } end

local function run(words, folder) return h.shell(OCCLUA .. words, folder or new_folder()) end

local function lua(code, folder)
  local ran = run("-e " .. h.quote(code), folder)
  return ran.out .. ran.err
end

describe("a new format of Tables", function()
  it("is written by t:format, t:save and --format", function()
    local folder = new_folder()
    assert.equal("numbers: 1 2\n", lua('io.write(t:format "line") t:save "t.ln"', folder))
    assert.equal("numbers: 1 2\n", h.read(folder .. "/t.ln"))
    assert.equal("numbers: 1 2\n", run("results in.log --format line").out)
  end)

  it("is loaded by its extension, or by its content", function()
    local folder = h.folder { ["add.lua"] = ADD, ["t.ln"] = "7", ["t.txt"] = "numbers: 8" }
    assert.equal("7\t8\n", lua('print(occ.load("t.ln")[1].n, occ.load("t.txt")[1].n)', folder))
  end)

  it("is in the help and in every message that lists formats", function()
    assert.matches("%-%-format table|[%w|]*line", run("calc --help").out)
    assert.matches("one of table, [%w, ]*line", run("calc --format x").err)
    assert.matches("one of [%w, ]*line, [%w, ]*poster", lua 't:format "x"')
    assert.matches("end it in [%w,. ]*%.ln[%w,. ]*%.poster", lua 't:save "t.x"')
    assert.matches("save the table as [%w,. ]*%.ln", lua 't:save "t.md" occ.load "t.md"')
  end)
end)

describe("a new format of pages", function()
  it("is written by t:format and t:save, but isn't offered by --format, or loaded without a reader", function()
    assert.equal("numbers: 1 2\n", lua 'io.write(t:format "poster")')
    h.has(lua 't:save "t.poster" occ.load "t.poster"', "t.poster is for people to read")
    assert.equal(2, run("results in.log --format poster").status)
  end)
end)

describe("a new tuner's format", function()
  it("is loaded with its winner, and replayed", function()
    assert.equal("2\n", lua 'print(select(2, occ.load "in.log").winners[1].n)')
    h.has(lua 'print("best " .. occ.tune { replay = "in.log" }:min "time_us".n)', "best 2")
  end)

  it("is written by occ.export, and by a flag of occlua results", function()
    local folder = new_folder()
    assert.equal(0, run([[-e 'occ.export("in.log", "a", "egg_timer")' results in.log --egg-timer b]], folder).status)
    assert.same({ "eggs 1=9 2=4", "eggs 1=9 2=4" }, { h.read(folder .. "/a"), h.read(folder .. "/b") })
  end)

  it("is written by that flag even when the reader of the output has left", function()
    local folder = new_folder()
    h.write(folder .. "/in.log", "eggs" .. (" 1=9"):rep(20000))
    run("results in.log --format csv --egg-timer b | head -c 1", folder)
    assert.is_true(h.exists(folder .. "/b"))
  end)

  it("is in the help and in every message that lists formats", function()
    local help = run("results --help").out:gsub("%s+", " ")
    h.has(help, "an Egg Timer log")
    h.has(help, "Kernel Tuner cache --egg-timer FILE write the rows for Egg Timer")
    h.has(run("results in.csv").err, "in.csv is no store, ", "Egg Timer log")
    h.has(lua 'occ.export("in.log", "a", "store")', "one of t4, ", "egg_timer")
  end)
end)

describe("a quick command", function()
  local LOG_LOADS = [[table.insert(package.searchers, 1, function(name) io.stderr:write("<", name, ">") end)]]

  local function formats_loaded(words)
    local _, log = h.output(("occlua -e %s %s"):format(h.quote(LOG_LOADS), words))
    local names = {}
    for name in log:gmatch "<occlua%.formats%.(%w+%.[%w_]+)>" do
      table.insert(names, name)
    end
    return names
  end

  it("loads only the format that it writes", function()
    assert.same({}, formats_loaded "calc --device 8.6 --block 256")
    assert.same({ "tables.json" }, formats_loaded "calc --device 8.6 --block 256 --format json")
    assert.same({ "tables.table" }, formats_loaded "devices")
  end)
end)
