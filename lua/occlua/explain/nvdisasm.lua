-- Runs NVIDIA's disassembler. It prints either source lines or the life ranges of registers, so it runs twice, at once.
local files = require "occlua.base.files"
local lists = require "occlua.base.lists"
local shell = require "occlua.base.shell"
local text = require "occlua.base.text"

local nvdisasm = {}

local LONGEST_REASON = 200

---@class occlua.Disassembly
---@field lines string? the listing with source lines
---@field life_ranges string? the listing with the registers
---@field problem string? why one of them is missing

---@param run occlua.FinishedRun
---@return string
local function reason_of(run)
  local words = run.output:match "nvdisasm fatal%s*:%s*([^\n]*)" or run.output:match "([^\n]+)%s*$" or ""
  if words == "" then
    return ("it ended with status %d"):format(run.status)
  end
  return text.clip(words, LONGEST_REASON)
end

---@param program string its path
---@param cubin occlua.Cubin
---@param symbols string[] the only functions to list
---@param of_ptx boolean whether to give the lines of the PTX, and not of its source
---@return occlua.Disassembly
function nvdisasm.run(program, cubin, symbols, of_ptx)
  local scratch <close> = files.scratch()
  local path = scratch.path .. "/code.cubin"
  files.write(path, cubin:image_for_life_ranges(), true)
  local indices = lists.map(symbols, function(symbol) return cubin.indices[symbol] end)
  local command = { program, "-c", "-fun", table.concat(indices, ","), path }
  local with_lines, with_life_ranges = table.unpack(shell.run_together {
    lists.concat(command, { of_ptx and "-gp" or "-gi" }),
    lists.concat(command, { "-lrm", "narrow" }),
  })
  if with_lines.status ~= 0 then
    return { problem = reason_of(with_lines) }
  elseif with_life_ranges.status ~= 0 then
    return { lines = with_lines.output, problem = reason_of(with_life_ranges) }
  end
  return { lines = with_lines.output, life_ranges = with_life_ranges.output }
end

return nvdisasm
