-- A program over support/fake_cuda.c, for the real recorder to watch. Usage: occlua app.lua IMAGE CASE...
local binary = require "occlua.native.binary"
local survey = require "occlua.native.survey"
local cuda = assert(package.loadlib(os.getenv "FAKE_CUDA", "luaopen_fake_cuda"))()
local twins = dofile(arg[0]:gsub("app.lua$", "twins.lua"))

cuda.start()
local image = assert(io.open(arg[1], "rb")):read "a"
local module, cubin = cuda.load(image, image:find "^\127ELF" and image or survey.extract(image, 1))
local code, variables = binary.cubin(cubin), {}
for symbol, size in pairs(code.variables) do
  variables[symbol] = cuda.variable(module, symbol, size)
end

local FORMATS = { f32 = "<f", i64 = "<i8" }

local function at(address, element)
  local format = FORMATS[element]
  local size = format:packsize()
  return setmetatable({}, {
    __index = function(_, index) return (format:unpack(cuda.read(address + size * index, size))) end,
    __newindex = function(_, index, value) cuda.write(address + size * index, format:pack(value)) end,
  })
end

-- Four floats, from `first` up.
local function buffer(first, is_managed)
  local address = cuda.allocate(16, is_managed)
  cuda.write(address, ("<ffff"):pack(first, first + 1, first + 2, first + 3))
  return address
end

local function launch(name, addresses, shape)
  shape = shape or {}
  local kernel = require("occlua.base.lists").find(code.kernels, function(each) return each.symbol:find(#name .. name .. (shape.instance or "")) end)
  local arguments = {}
  for i, address in ipairs(addresses) do
    arguments[i] = ("<i8"):pack(address)
  end
  local running = { registers = kernel.registers, block = shape.block or 32, defines = {}, at = at }
  running.code = binary.sections(cubin)[".text." .. kernel.symbol]
  function running.array(position, element) return at(addresses[position], element) end
  function running.variable(symbol, element) return at(variables[symbol], element) end
  cuda.launch(module, kernel.symbol, kernel.registers, 1, running.block, arguments, shape.is_in_graph, function()
    return (shape.scale or 1) * twins[name](running)
  end)
end

local cases = {}

function cases.hungry()
  local y = buffer(0)
  for _ = 1, 10 do
    launch("hungry", { y, buffer(1) })
  end
  print("y[3] = " .. at(y, "f32")[3])
end

function cases.wide() launch("hungry", { buffer(0), buffer(1) }, { block = 512 }) end

function cases.widest() launch("hungry", { buffer(0), buffer(1) }, { block = 1024 }) end

function cases.instances()
  launch("instance", { buffer(0), buffer(1) }, { instance = "ILi1", scale = 100 })
  launch("instance", { buffer(0), buffer(1) }, { instance = "ILi2", block = 1024 })
end

function cases.copy() launch("copy_of", { buffer(0), buffer(1) }) end

-- Its first launch is far from typical.
function cases.uneven()
  for first = 1, 5 do
    launch("copy_of", { buffer(0), buffer(10 * first) }, { scale = first == 1 and 0.01 or 1 })
  end
end

function cases.again() launch("copy_of", { buffer(1), buffer(1) }) end

local function through(y, x)
  local pair = cuda.allocate(16)
  cuda.write(pair, ("<i8i8"):pack(y, x))
  launch("through", { pair })
end

function cases.through() through(buffer(0), buffer(1)) end

function cases.variables()
  cuda.write(variables.table, ("<ffff"):pack(1, 2, 4, 8))
  cuda.write(variables.chosen, ("<i8"):pack(variables.table + 4))
  launch("look_up", { variables.table + 12 })
end

function cases.atomics() launch("add_up", { buffer(0), buffer(1) }) end

function cases.clock() launch("tick", { buffer(0) }) end

function cases.texture() launch("fetch", { buffer(0), 1 }) end

function cases.idle() launch("idle", { buffer(0) }) end

function cases.managed() launch("copy_of", { buffer(0, true), buffer(1) }) end

function cases.large() launch("copy_of", { cuda.allocate(4 << 20), buffer(1) }) end

function cases.graph() launch("copy_of", { buffer(0), buffer(1) }, { is_in_graph = true }) end

-- Its block is a number that it reads.
function cases.input() launch("copy_of", { buffer(0), buffer(1) }, { block = io.read "n" or 1 }) end

function cases.abrupt()
  cuda.synchronize()
  cuda.end_abruptly()
end

function cases.fail()
  io.stderr:write "it failed\n"
  os.exit(3)
end

for i = 2, #arg do
  cases[arg[i]]()
end
os.exit(0) -- with the state open, as the records name what is in it
