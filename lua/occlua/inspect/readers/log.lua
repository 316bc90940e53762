-- Reads build logs. A record that is cut short is left out with a warning, and one that is repeated counts once.
local facts = require "occlua.inspect.facts"
local log = require "occlua.code.log"
local maps = require "occlua.base.maps"
local native = require "occlua.native.binary"
local pack = require "occlua.base.pack"
local problem = require "occlua.base.problem"

---@param input occlua.Input
---@param request occlua.ReadRequest
---@return occlua.Logged[]? records if it has any
local function records_in(input, request)
  local assumed_arch = request.archs and request.archs[1]
  local records = log.read(input:text(), assumed_arch)
  if #records == 0 then
    return nil
  end
  return records
end

---@param text string
---@return boolean whether it stops on a line of figures, with no line break and not after "smem" or "cmem[0]"
local function stops_inside_record(text)
  local stops_on_figures = text:sub(-200):find "sed %d+ registers[^\r\n]*$" ~= nil
  local stops_after_memory = text:find("mem[^%s,]*$", -20) ~= nil
  return stops_on_figures and not stops_after_memory
end

---@param path string
---@param records occlua.Logged[]
---@return occlua.Logged[] whole those that have their registers, each once
local function whole_records(path, records)
  local whole, is_seen = {}, {}
  for _, record in ipairs(records) do
    if not record.registers then
      problem.warn("%s: the record of %s is cut short, or mixed with another job's", path, record.symbol)
    else
      if not record.arch then
        problem.note(
          "%s doesn't say what it links for; --arch does, which the occupancy and the shared memory of sm_90 need",
          path
        )
      end
      local key = pack.encode(record)
      if not is_seen[key] then
        is_seen[key] = true
        table.insert(whole, record)
      end
    end
  end
  return whole
end

---@param input occlua.Input
---@param records occlua.Logged[]
---@return occlua.KernelColumns
local function read(input, _, records)
  local path = input.path
  if stops_inside_record(input:text()) then
    problem.warn("%s stops inside its last record; if it was cut there, that kernel's static_smem is missing", path)
  end
  local demangled = maps.memo(native.demangle)
  local kernels = {}
  for i, record in ipairs(whole_records(path, records)) do
    kernels[i] = maps.merge(record, { name = demangled[record.symbol], from = "log" })
  end
  return facts.as_columns(kernels, "has no whole record of a kernel")
end

---@type occlua.Reader
return {
  signs = { { certainty = 40, find = records_in } },
  read = read,
}
