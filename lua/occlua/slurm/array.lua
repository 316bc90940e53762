-- The job array of one order. Receipts say which shards are finished, and Slurm says which may yet be.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local process = require "occlua.native.process"
local slurm = require "occlua.slurm.commands"
local stamp = require "occlua.slurm.stamp"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"

local arrays = {}

local SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 2 -- seconds between looks at the folder
local LONGEST_QUIET = 30 -- and between questions to Slurm's controller, which a whole cluster shares
local LONGEST_OUTAGE = 900
local RECEIPT_DELAY = 60 -- for which a network file system may hide a new file
local LOG_LINES, MOST_LOGS = 12, 3

---@class occlua.Array
---@field name string of its jobs
---@field folder occlua.Folder
---@field order occlua.Order
---@field receipts table<integer, occlua.Receipt> of the finished shards
---@field tasks table<integer, occlua.SlurmTask> as Slurm last listed them
---@field package stale table<integer, true> shards with a receipt for something else
local Array = {}
Array.__index = Array

---@param folder occlua.Folder
---@param order occlua.Order
---@return occlua.Array
function arrays.new(folder, order)
  local title = paths.name_of(folder.path):match "^[^.]*":gsub("[^%w_-]", "_"):sub(1, 24)
  local name = ("occlua-%s-%s"):format(title, pack.key(folder.path):sub(1, 12))
  return setmetatable({ name = name, folder = folder, order = order, receipts = {}, stale = {}, tasks = {} }, Array)
end

---@param seconds number
local function sleep(seconds) process.poll({}, seconds) end

---@param indices integer[]
---@return string as "shards 1-3,7"
function arrays.shards(indices) return (#indices > 1 and "shards " or "shard ") .. slurm.ranges(indices) end

---@return boolean whether the folder holds its order, and not an earlier command's
function Array:is_current() return (self.folder:order() or {}).key == self.order.key end

---Removes all trace of earlier tasks.
function Array:forget()
  self.folder:clear()
  self.receipts, self.stale, self.tasks = {}, {}, {}
end

function Array:read_receipts()
  self.stale = {}
  for _, index in ipairs(self.folder:having "done") do
    local receipt = not self.receipts[index] and self.folder:receipt(index)
    local holds = receipt and receipt.key == self.order.key and files.kind(self.folder:file(index, "rows"))
    for path, key in pairs(holds and receipt and receipt.modules or {}) do
      holds = holds and stamp.of_file(path) == key
    end
    self.receipts[index] = self.receipts[index] or holds and receipt or nil
    self.stale[index] = not self.receipts[index] or nil
  end
end

---Slurm is asked first, so a task that ends in between isn't taken for lost.
---@return string? problem
function Array:refresh()
  local tasks, wrong = slurm.tasks(self.name)
  self.tasks = tasks or self.tasks
  self:read_receipts()
  return wrong
end

---@return integer[] indices of the shards without a receipt
function Array:unfinished()
  local indices = {}
  for index = 1, self.order.count do
    indices[#indices + 1] = not self.receipts[index] and index or nil
  end
  return indices
end

---@param state string? only those in this state
---@return integer[] indices of the tasks that may yet write to their stores
function Array:active(state)
  return tables.map(maps.keys(self.tasks), function(index)
    local task = self.tasks[index]
    local has_ended = not task.active or self.receipts[index] or self.stale[index]
    return not has_ended and (not state or task.state == state) and index
  end)
end

---@return integer[] indices of the shards that are neither finished nor on their way
function Array:missing()
  local active = lists.positions(self:active())
  return lists.filter(self:unfinished(), function(index) return not active[index] end)
end

---@return integer[] indices of the missing shards whose tasks started, and left no receipt
function Array:failed()
  local has_log = lists.positions(self.folder:having "log")
  return lists.filter(self:missing(), function(index) return has_log[index] and not self.stale[index] end)
end

---@return integer[] ids of the jobs that are active
function Array:jobs()
  return lists.distinct(tables.map(self:active(), function(index) return self.tasks[index].job end))
end

---Reads the state of things, once the tasks that Slurm is stopping have let go of their stores.
function Array:settle()
  for round = 1, math.maxinteger do
    local wrong = self:refresh()
    if wrong then
      problem.fail("%s", wrong)
    elseif #self:active "COMPLETING" == 0 then
      return
    end
    if round == 5 then
      problem.note "waiting for Slurm to stop the tasks that were cancelled"
    end
    sleep(math.min(round * SHORTEST_PAUSE, LONGEST_QUIET))
  end
end

---@param indices integer[]
---@param options string[] for sbatch
---@return integer job
function Array:submit(indices, options)
  local log = slurm.log_pattern(self.folder.path, "shard-%a.log")
  local script = self.folder:write_order(self.order, not log)
  for _, index in ipairs(indices) do
    os.remove(self.folder:file(index, "done"))
    os.remove(self.folder:file(index, "log"))
    self.stale[index] = nil
  end
  local job = slurm.submit { name = self.name, indices = indices, script = script, log = log, options = options }
  for _, index in ipairs(indices) do
    self.tasks[index] = { job = job, state = "PENDING", reason = "None", active = true }
  end
  return job
end

---@return integer rows so far
function Array:rows()
  local rows = 0
  for _, receipt in pairs(self.receipts) do
    rows = rows + receipt.rows
  end
  for _, index in ipairs(self.folder:having "count") do
    rows = rows + (self.receipts[index] and 0 or self.folder:count(index))
  end
  return rows
end

---@return string as "2 of 8 tasks done, 3 running, 3 pending (Resources)"
function Array:describe()
  local counts = {}
  for _, index in ipairs(self:unfinished()) do
    local task = self.tasks[index] or { state = "gone" }
    local why = task.state == "PENDING" and task.reason ~= "None" and (" (%s)"):format(task.reason) or ""
    counts[task.state:lower() .. why] = (counts[task.state:lower() .. why] or 0) + 1
  end
  local parts = tables.map(maps.keys(counts), function(state) return (", %d %s"):format(counts[state], state) end)
  return ("%d of %d tasks done%s"):format(self.order.count - #self:unfinished(), self.order.count, table.concat(parts))
end

---@param self occlua.Array
---@return boolean whether a task has ended well, and its receipt isn't to be seen yet
local function expects_receipt(self)
  return #tables.map(self:missing(), function(index)
    return self.tasks[index] and self.tasks[index].state == "COMPLETED" and not self.stale[index]
  end) > 0
end

---Returns when no task is left that could finish a shard.
---@param meter occlua.Progress?
function Array:wait(meter)
  local started, first_rows = system.now(), meter and self:rows()
  local asked, answered, busy = started, started, started
  while #self:active() > 0 or expects_receipt(self) and system.now() - busy < RECEIPT_DELAY do
    local interval = math.max(SHORTEST_PAUSE, (system.now() - started) / 10)
    sleep(math.min(interval, LONGEST_PAUSE))
    if system.now() - asked < math.min(2 * interval, LONGEST_QUIET) then
      self:read_receipts()
    else
      local wrong = self:refresh()
      asked, answered = system.now(), wrong and answered or system.now()
      if asked - answered > LONGEST_OUTAGE then
        problem.fail("%s\nThe tasks weren't cancelled; the same command picks the run up.", wrong)
      elseif wrong then
        problem.warn("%s\nIt will be asked again.", wrong)
      end
    end
    busy = #self:active() > 0 and system.now() or busy
    if meter and meter:is_due() then
      local rows = self:rows()
      meter:report(rows, math.max(rows - first_rows, 0), ", " .. self:describe())
    end
  end
end

---@param indices integer[] shards whose tasks have ended unfinished
---@return string how they ended, with the ends of a few logs
function Array:explain(indices)
  local groups, lines = {}, {}
  for _, index in ipairs(indices) do
    local how = self.stale[index] and "a module of the plan has changed since"
      or self.tasks[index] and self.tasks[index].state
      or "no longer known to Slurm"
    groups[how] = groups[how] or {}
    table.insert(groups[how], index)
  end
  for i, how in ipairs(maps.keys(groups)) do
    local group = groups[how]
    lines[#lines + 1] = ("%s: %s"):format(arrays.shards(group), how)
    local tail = i <= MOST_LOGS and self.folder:log_tail(group[1], LOG_LINES) or {}
    if #tail > 0 then
      lines[#lines + 1] = ("  %s ends:\n    %s"):format(self.folder:file(group[1], "log"), table.concat(tail, "\n    "))
    elseif how == "FAILED" then
      lines[#lines + 1] = ("  there is no log; can the nodes write to %s?"):format(self.folder.path)
    end
  end
  return table.concat(lines, "\n")
end

return arrays
