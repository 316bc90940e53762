-- The kernels in a build log: the records of `ptxas -v` and of nvlink, wherever they stand in a line.
local log = {}

local RESERVED_SMEM = 1024
local LONGEST_LINE = 1 << 20 -- the rest of a longer one is passed over

---@class occlua.Logged
---@field symbol string
---@field arch string?
---@field registers integer?
---@field static_smem integer?
---@field barriers integer?
---@field stack integer?
---@field spill_stores integer?
---@field spill_loads integer?

---What one compiler or linker is in the middle of.
---@class occlua.LogStream
---@field entry occlua.Logged? the kernel that ptxas is compiling
---@field described string? the function whose frame comes next
---@field linked table? the kernel that nvlink is describing
---@field assumed string? the architecture, where no record names it

---@param line string
---@param pattern string
---@return integer?
local function number(line, pattern)
  local digits = line:match(pattern)
  return digits and #digits <= 12 and tonumber(digits) or nil
end

---@param kernel occlua.Logged
---@param line string
local function read_usage(kernel, line)
  kernel.registers = number(line, "sed (%d+) registers")
  kernel.barriers = number(line, "used (%d+) barriers") or kernel.barriers
  kernel.static_smem = number(line, " (%d+) bytes smem") or 0
  kernel.stack = number(line, " (%d+) bytes cumulative stack") or number(line, ", (%d+) stack") or kernel.stack
end

---The linker's figures replace the compiler's, which leave out what the kernel calls in other files.
---@param kernels occlua.Logged[]
---@param same occlua.Logged[] those with the linked symbol, oldest first
---@param linked { symbol: string, arch: string?, assumed: string? }
---@param line string
local function link(kernels, same, linked, line)
  -- It names no target where there is only one.
  local arch = linked.arch or same[1] and same[#same].arch or linked.assumed
  local found = false
  local function replace(kernel)
    read_usage(kernel, line)
    -- For sm_90, and for no later architecture, nvlink counts the driver's reserved part.
    if (arch or ""):find "^sm_90" and kernel.static_smem >= RESERVED_SMEM then
      kernel.static_smem = kernel.static_smem - RESERVED_SMEM
    end
    found = true
  end
  for _, kernel in ipairs(same) do
    if kernel.arch == arch then
      replace(kernel)
    end
  end
  if not found then
    kernels[#kernels + 1] = { symbol = linked.symbol, arch = arch }
    replace(kernels[#kernels])
  end
end

---@param line string
---@param stream occlua.LogStream
---@param kernels occlua.Logged[]
---@param by_symbol table<string, occlua.Logged[]>
local function read_line(line, stream, kernels, by_symbol)
  local symbol, arch = line:match "Compiling entry function '([^']+)' for '(sm_%w+)'"
  local linked = line:match "Function properties for '([^']+)'"
  if symbol then
    stream.entry = { symbol = symbol, arch = arch }
    by_symbol[symbol] = by_symbol[symbol] or {}
    table.insert(by_symbol[symbol], stream.entry)
    table.insert(kernels, stream.entry)
  elseif linked then
    stream.linked = { symbol = linked, arch = line:match "%(target: (sm_%w+)%)", assumed = stream.assumed }
  elseif line:find("Function properties for ", 1, true) then
    stream.described = line:match "Function properties for ([%w_$.]+)"
  elseif line:find("bytes stack frame", 1, true) then
    local entry = stream.entry
    if entry and entry.symbol == stream.described then
      entry.stack = number(line, "%f[%d](%d+) bytes stack frame")
      entry.spill_stores = number(line, " (%d+) bytes spill stores")
      entry.spill_loads = number(line, " (%d+) bytes spill loads")
    end
    stream.described = nil
  elseif line:find "Used %d+ registers" and stream.entry then
    read_usage(stream.entry, line)
    stream.entry = nil
  elseif line:find ": used %d+ registers" and stream.linked then
    link(kernels, by_symbol[stream.linked.symbol] or {}, stream.linked, line)
    stream.linked = nil
  elseif line:find("nvcc", 1, true) then -- an echoed command
    stream.assumed = line:match "[=,[ ](sm_%d+[af]?)" or stream.assumed
  end
end

---@param text string
---@param arch string? of a linker's records, where the log doesn't show it
---@return occlua.Logged[] kernels in the log's order; `registers` is nil where a record is cut short
function log.read(text, arch)
  local kernels, by_symbol, streams = {}, {}, {}
  for line in text:gmatch "[^\r\n]+" do
    line = line:sub(1, LONGEST_LINE):gsub("\27%[[%d;?]*%a", "")
    line = line:gsub("\u{a0}", " "):gsub("\u{2018}", "'"):gsub("\u{2019}", "'")
    -- MSBuild and BuildKit number the jobs whose lines they mix.
    local job = line:match "%f[%w](%d+)>" or line:match "^#(%d+) " or ""
    streams[job] = streams[job] or { assumed = arch }
    read_line(line, streams[job], kernels, by_symbol)
  end
  return kernels
end

return log
