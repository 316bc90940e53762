-- The kernels in a build log: the records of `ptxas -v` and of nvlink, wherever they stand in a line. No text makes it
-- raise an error. It requires no module, because spec/fuzz/log.c loads this file alone.
local log = {}

local RESERVED_SMEM = 1024
local LONGEST_LINE = 1 << 20 -- the rest of a longer one is passed over
local MOST_DIGITS = 12

---A kernel's record. A figure is nil where the log doesn't give it.
---@class occlua.Logged
---@field symbol string
---@field arch string?
---@field registers integer?
---@field static_smem integer?
---@field barriers integer?
---@field stack integer?
---@field spill_stores integer?
---@field spill_loads integer?
---@field call_spills integer? the spill stores of the functions that were compiled into it

---The records that have been read so far.
---@class occlua.LogRecords
---@field all occlua.Logged[] in the log's order
---@field compiled table<string, occlua.Logged[]> those of ptxas, by symbol and oldest first

---The first line of one of nvlink's records.
---@class occlua.LinkHeading
---@field symbol string
---@field arch string? it names no target where there is only one
---@field assumed_arch string?

---What one job of the build is in the middle of.
---@class occlua.LogJob
---@field compiling occlua.Logged? the kernel whose figures ptxas gives next
---@field finished occlua.Logged? the kernel whose figures it gave last
---@field caller occlua.Logged? that kernel, once the records of the functions that it calls follow
---@field last_call_spills integer? of the last of those records
---@field frame_owner string? the symbol whose stack frame comes next, which may be a device function's
---@field linking occlua.LinkHeading? the kernel whose figures nvlink gives next
---@field assumed_arch string? for a record that names none

---@param line string
---@param pattern string that captures digits
---@return integer?
local function number_in(line, pattern)
  local digits = line:match(pattern)
  if digits and #digits <= MOST_DIGITS then
    return tonumber(digits)
  end
  return nil
end

---Reads the line that says "Used 32 registers" in ptxas's records, and "used 32 registers" in nvlink's.
---@param kernel occlua.Logged
---@param line string
local function read_usage(kernel, line)
  kernel.registers = number_in(line, "sed (%d+) registers")
  kernel.barriers = number_in(line, "used (%d+) barriers") or kernel.barriers
  kernel.static_smem = number_in(line, " (%d+) bytes smem") or 0
  local stack = number_in(line, " (%d+) bytes cumulative stack") or number_in(line, ", (%d+) stack")
  if stack then
    kernel.stack = stack
  end
end

---@param kernel occlua.Logged
---@param line string
local function read_frame(kernel, line)
  kernel.stack = number_in(line, "%f[%d](%d+) bytes stack frame")
  kernel.spill_stores = number_in(line, " (%d+) bytes spill stores")
  kernel.spill_loads = number_in(line, " (%d+) bytes spill loads")
end

---@param records occlua.LogRecords
---@param symbol string
---@param arch string
---@return occlua.Logged
local function add_compiled(records, symbol, arch)
  local kernel = { symbol = symbol, arch = arch }
  records.compiled[symbol] = records.compiled[symbol] or {}
  table.insert(records.compiled[symbol], kernel)
  table.insert(records.all, kernel)
  return kernel
end

---The records that one of nvlink's is about. Where ptxas gave none, one is added.
---@param records occlua.LogRecords
---@param heading occlua.LinkHeading
---@return occlua.Logged[]
local function linked_kernels(records, heading)
  local compiled = records.compiled[heading.symbol] or {}
  local arch = heading.arch
  if not arch and #compiled > 0 then
    arch = compiled[#compiled].arch
  end
  local kernels = {}
  for _, kernel in ipairs(compiled) do
    if kernel.arch == arch then
      table.insert(kernels, kernel)
    end
  end
  if #kernels == 0 then
    kernels[1] = { symbol = heading.symbol, arch = arch or heading.assumed_arch }
    table.insert(records.all, kernels[1])
  end
  return kernels
end

---The linker's figures replace the compiler's, which leave out what the kernel calls in other files.
---@param kernel occlua.Logged
---@param line string
local function read_linked_usage(kernel, line)
  read_usage(kernel, line)
  -- For sm_90, and for no later architecture, nvlink counts the driver's reserved part.
  local counts_reserved = kernel.arch and kernel.arch:find "^sm_90"
  if counts_reserved and kernel.static_smem >= RESERVED_SMEM then
    kernel.static_smem = kernel.static_smem - RESERVED_SMEM
  end
end

---A kernel's record ends with its compile time, and those of the functions in its code follow with none. A function
---that has a time of its own was compiled apart (-rdc), and may belong to any kernel.
---@param job occlua.LogJob
local function read_compile_time(job)
  if job.finished then
    job.finished.call_spills = 0
  elseif job.caller then
    job.caller.call_spills = job.caller.call_spills - job.last_call_spills
  end
  job.caller, job.finished, job.last_call_spills = job.finished, nil, 0
end

---@param records occlua.LogRecords
---@param job occlua.LogJob that wrote the line
---@param line string
local function read_line(records, job, line)
  local compiled_symbol, arch = line:match "Compiling entry function '([^']+)' for '(sm_%w+)'"
  local linked_symbol = line:match "Function properties for '([^']+)'"
  if compiled_symbol then
    job.compiling = add_compiled(records, compiled_symbol, arch)
    job.finished, job.caller = nil, nil
  elseif line:find("bytes gmem", 1, true) then -- the start of another file
    job.finished, job.caller = nil, nil
  elseif line:find("Compile time =", 1, true) then
    read_compile_time(job)
  elseif linked_symbol then
    job.linking = { symbol = linked_symbol, arch = line:match "%(target: (sm_%w+)%)", assumed_arch = job.assumed_arch }
  elseif line:find("Function properties for ", 1, true) then
    job.frame_owner = line:match "Function properties for ([%w_$.]+)"
  elseif line:find("bytes stack frame", 1, true) then
    if job.compiling and job.compiling.symbol == job.frame_owner then
      read_frame(job.compiling, line)
    elseif job.caller then
      job.last_call_spills = number_in(line, " (%d+) bytes spill stores") or 0
      job.caller.call_spills = job.caller.call_spills + job.last_call_spills
    end
    job.frame_owner = nil
  elseif job.compiling and line:find "Used %d+ registers" then
    read_usage(job.compiling, line)
    job.finished, job.compiling = job.compiling, nil
  elseif job.linking and line:find ": used %d+ registers" then
    for _, kernel in ipairs(linked_kernels(records, job.linking)) do
      read_linked_usage(kernel, line)
    end
    job.linking = nil
  elseif line:find("nvcc", 1, true) then -- an echoed command
    job.assumed_arch = line:match "[=,[ ](sm_%d+[af]?)" or job.assumed_arch
  end
end

---@param line string
---@return string line without colours, and with plain spaces and quotes
local function cleaned(line)
  line = line:sub(1, LONGEST_LINE):gsub("\27%[[%d;?]*%a", "")
  line = line:gsub("\u{a0}", " "):gsub("\u{2018}", "'"):gsub("\u{2019}", "'")
  return line
end

---MSBuild ("12>") and BuildKit ("#12 ") number the jobs whose lines they mix.
---@param line string
---@return string number empty where the line has none
local function job_number(line)
  local number = line:match "%f[%w](%d+)>" or line:match "^#(%d+) "
  return number or ""
end

---@param text string
---@param arch string? of a linker's records, where the log doesn't show it
---@return occlua.Logged[] kernels in the log's order; `registers` is nil where a record is cut short
function log.read(text, arch)
  local records = { all = {}, compiled = {} }
  local jobs = {}
  for raw_line in text:gmatch "[^\r\n]+" do
    local line = cleaned(raw_line)
    local number = job_number(line)
    jobs[number] = jobs[number] or { assumed_arch = arch }
    read_line(records, jobs[number], line)
  end
  return records.all
end

return log
