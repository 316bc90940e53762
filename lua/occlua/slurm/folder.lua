-- The folder through which a run and its tasks talk. Each file has one writer, and appears whole.
--   order, task.sh     what the tasks are to do
--   shard-I.db, .log   a task's store, and what it printed
--   shard-I.count      how many rows it has so far
--   shard-I.rows       its result
--   shard-I.done       its receipt, written last
-- A task that an earlier release queued may still use the folder, so the files keep their names and formats.
local files = require "occlua.base.files"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"
local shell = require "occlua.base.shell"
local sqlite = require "occlua.native.sqlite"
local system = require "occlua.native.system"
local text = require "occlua.base.text"

local folders = {}

local LOG_TAIL_BYTES = 8192

---@alias occlua.ShardFile "db"|"log"|"count"|"rows"|"done"

---@class occlua.Receipt
---@field key string of the order
---@field modules table<string, string> keys of the Lua modules that the task read, by path
---@field rows integer
---@field sizes string[]
---@field compiles integer

---@class occlua.Folder
---@field path string absolute
local Folder = {}
Folder.__index = Folder

---@param path string made if it is missing
---@return occlua.Folder
function folders.open(path)
  local _, wrong = files.make_folder(path)
  if wrong then
    problem.fail("can't make the folder %s: %s", path, wrong)
  end
  return setmetatable({ path = system.realpath(path) }, Folder)
end

---@param index integer
---@param kind occlua.ShardFile
---@return string path
function Folder:file(index, kind) return ("%s/shard-%d.%s"):format(self.path, index, kind) end

---@param kind occlua.ShardFile
---@return integer[] indices of the shards that have such a file, rising
function Folder:having(kind)
  local indices = {}
  for _, name in ipairs(system.list(self.path) or {}) do
    local digits, extension = name:match "^shard%-(%d+)%.(%a+)$"
    if extension == kind then
      table.insert(indices, tonumber(digits))
    end
  end
  table.sort(indices)
  return indices
end

---@param path string
---@return any value nil if the file is missing or damaged
local function read_value(path)
  local bytes = problem.try(files.read, path)
  if not bytes then
    return nil
  end
  local is_whole, value = pcall(pack.decode, bytes)
  if not is_whole then
    return nil
  end
  return value
end

---@return occlua.Order?
function Folder:order() return read_value(self.path .. "/order") end

---The next command then starts the shards afresh.
function Folder:withdraw_order() os.remove(self.path .. "/order") end

---@param index integer
---@return occlua.Receipt?
function Folder:receipt(index) return read_value(self:file(index, "done")) end

---@param index integer
---@return integer rows so far
function Folder:count(index) return read_value(self:file(index, "count")) or 0 end

---@param index integer
---@param rows integer
function Folder:write_count(index, rows) files.write(self:file(index, "count"), pack.encode(rows), true) end

---@param folder string
---@param order occlua.Order
---@param opens_log boolean
---@return string script that runs this very program as a task
local function batch_script(folder, order, opens_log)
  local program = system.realpath "/proc/self/exe"
  if not program then
    return problem.fail "occlua's own file is gone, so no task can run it"
  end
  local redirection = opens_log and 'exec >>"$OCCLUA_SHARDS/shard-$SLURM_ARRAY_TASK_ID.log" 2>&1' or ""
  local lines = {
    "#!/bin/sh",
    "export OCCLUA_SHARDS=" .. shell.quote(folder),
    redirection,
    ("cd %s || exit"):format(shell.quote(order.directory)),
    ([[exec %s -e 'return require("occlua.slurm.task").main()']]):format(shell.quote(program)),
  }
  return table.concat(lines, "\n") .. "\n"
end

---@param order occlua.Order
---@param opens_log boolean Slurm can't be told the log's path, so the script opens it
---@return string path of the script for sbatch
function Folder:write_order(order, opens_log)
  local script = batch_script(self.path, order, opens_log)
  files.write(self.path .. "/order", pack.encode(order))
  files.write(self.path .. "/task.sh", script)
  return self.path .. "/task.sh"
end

---@param index integer
---@param t occlua.Table
---@param receipt occlua.Receipt
function Folder:write_result(index, t, receipt)
  files.write(self:file(index, "rows"), function(write)
    for row in t:rows() do
      write(pack.encode(row))
    end
  end)
  files.write(self:file(index, "done"), pack.encode(receipt))
end

---@param index integer
---@return table[] rows
function Folder:rows(index)
  local bytes = files.read(self:file(index, "rows"))
  local rows = {}
  local at = 1
  while at <= #bytes do
    local row, after = pack.decode(bytes, at)
    rows[#rows + 1] = row
    at = after
  end
  return rows
end

---@param index integer
---@param count integer
---@return string[] lines the last of a task's log
function Folder:log_tail(index, count)
  local log = problem.try(files.read, self:file(index, "log")) or ""
  local lines = text.fields(log:sub(-LOG_TAIL_BYTES), "\r\n")
  local first = math.max(#lines - count + 1, 1)
  return table.move(lines, first, #lines, 1, {})
end

---Removes the files of every shard.
function Folder:clear()
  for _, name in ipairs(system.list(self.path) or {}) do
    if name:find "^shard%-%d+%." then
      os.remove(self.path .. "/" .. name)
    end
  end
end

---Keeps two commands from submitting the same shards. It is SQLite's lock, which a killed process can't leave behind.
---@return any lock for a `<close>` variable
function Folder:lock()
  local database, wrong = sqlite.open(self.path .. "/lock", true)
  if database then
    local _, refusal = database:run "BEGIN IMMEDIATE"
    wrong = refusal
  end
  if wrong then
    problem.fail("can't lock %s, which another occlua may be using: %s", self.path, wrong)
  end
  return database
end

return folders
