-- Reads and checks a plan.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local requests = require "occlua.compile.request"
local scripts = require "occlua.base.scripts"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local plans = {}

---@alias occlua.Parameters table<string, any>

---@class occlua.Plan
---@field folder string? where its relative paths start
---@field file string?
---@field source string?
---@field device occlua.DeviceRef?
---@field kernel string|function|nil
---@field defines table|function|nil
---@field over table<string, any[]>?
---@field where (fun(p: occlua.Parameters): any)?
---@field launch table|function|nil
---@field args table|function|nil
---@field symbols table|function|nil
---@field steps table|function|nil each with its own `kernel`, `launch` and `args`, or else the plan's
---@field check table|function|nil
---@field finish function? a last step on the host, whose value is the row's `result`
---@field flops number|function|nil
---@field bytes number|function|nil
---@field flush_l2 boolean?
---@field compile_with string[]|function|nil kernels to compile together with its own, for configurations to share
---@field needs table|function|nil the least `static_smem` or `registers` of its kernel, to judge it by before compiling
---@field sizes string[]? the parameters that set the problem, and so have a winner for each value
---@field objective (fun(row: table): number?)? what to make least; time_us by default
---@field replay string|occlua.Table|nil recorded rows to search in place of a GPU
---@field parameters string[]? the columns of `replay` to search
---@field [string] any

---Checks a value, or takes a function of the parameters. It leaves the value as it is: a job checks it again.
---@param check occlua.Check
---@return occlua.Check
local function or_function(check)
  return function(value)
    local _, wrong = values.or_function(check)(value)
    return not wrong and value or nil, wrong
  end
end

local a_table = or_function(values.table)

---@type occlua.Checks
local CHECKS = maps.merge(requests.checks, {
  folder = values.word,
  kernel = or_function(values.word),
  defines = or_function(requests.checks.defines),
  over = values.table,
  where = values.callable,
  launch = a_table,
  args = a_table,
  symbols = a_table,
  steps = a_table,
  check = a_table,
  finish = values.callable,
  flops = or_function(values.amount),
  bytes = or_function(values.amount),
  flush_l2 = values.boolean,
  compile_with = or_function(values.words),
  needs = a_table,
  sizes = values.words,
  objective = values.callable,
  replay = values.any,
  parameters = values.words,
})

---@param path string
---@return table
local function read_file(path)
  local folder = paths.folder_of(path)
  if paths.extension_of(path) ~= "lua" and not path:find "%.lua%.txt$" then -- as an editor on Windows may save it
    files.head(path)
    return { file = paths.name_of(path), folder = folder }
  end
  local chunk = scripts.load(path)
  scripts.add_module_folder(folder)
  local plan = chunk()
  if type(plan) ~= "table" then
    problem.raise("%s: a plan's file has to return a table, but this returns %s", path, values.show(plan))
  end
  return maps.merge({ folder = folder }, plan)
end

---The folder of the file that made a table: that of its functions, or else of the running script.
---@param plan table
---@return string
local function guess_folder(plan)
  local folders = tables.map(maps.keys(plan), function(key)
    local path = type(plan[key]) == "function" and debug.getinfo(plan[key], "S").source:match "^@(.*)"
    return path and paths.folder_of(path)
  end)
  for _, folder in ipairs(lists.concat(folders, { scripts.folder() })) do
    local file = plan.file or plan.replay
    if type(file) ~= "string" or files.kind(paths.join(folder, file)) then
      return folder
    end
  end
  return "."
end

---@param path string
---@return string
local function absolute(path)
  return system.realpath(path) or path
end

---@param plan occlua.Plan
---@param name string
---@return boolean whether a kernel's name has that parameter in braces
local function is_in_name(plan, name)
  return #lists.filter(
    lists.concat({ plan }, type(plan.steps) == "table" and plan.steps --[[@as table]] or nil),
    function(step) return type(step) == "table" and tostring(step.kernel):find("{" .. name .. "}", 1, true) end
  ) > 0
end

---@param plan occlua.Plan
---@param changes occlua.Plan
---@return occlua.Plan
local function changed(plan, changes)
  local own, more = plan.defines, changes.defines
  local new = maps.merge(plan, changes)
  new.include = changes.include and lists.concat(tables.map(changes.include, absolute), plan.include) or plan.include
  new.flags = changes.flags and lists.concat(plan.flags, changes.flags) or plan.flags
  new.compile_commands = changes.compile_commands and absolute(changes.compile_commands) or plan.compile_commands
  if type(more) ~= "table" then
    return new
  end
  more = maps.merge(more)
  for name, value in pairs(more) do
    if new.over and new.over[name] then -- a define that is also a parameter fixes it
      new.over = maps.merge(new.over, { [name] = { value == true and 1 or tonumber(value) or value } })
      if is_in_name(new, name) then
        more[name] = nil
      end
    end
  end
  if type(own) == "function" then
    new.defines = function(p) return maps.merge(own(p), more) end
  else
    new.defines = maps.merge(own --[[@as table]], more)
  end
  return new
end

---Reads and checks a plan.
---@param given string|table a plan, its file, or a file of code, which gives a plan that only compiles
---@param changes occlua.Plan? `include`, `flags` and `defines` add to the plan's, and other keys replace its own
---@return occlua.Plan
function plans.open(given, changes)
  local place, plan = "the plan", given
  if type(given) == "string" then
    local path = options.value("occ.plan", values.word, given)
    place = files.locate(path, { ".", scripts.folder() })
    plan = read_file(place)
  elseif type(given) ~= "table" then
    problem.raise("expected a plan or the path of one, got %s", values.show(given))
  end
  plan = options.read(place, CHECKS, plan)
  plan.folder = plan.folder or guess_folder(plan)
  return changed(plan, options.read("occ.plan", CHECKS, changes))
end

return plans
