-- A folder of winners that the recorder loads in place of a program's own code. A module is replaced whole, so each
-- cubin holds all the kernels of one, with the winners' limits among them.
local binary = require "occlua.native.binary"
local captured = require "occlua.plan.captured"
local captures = require "occlua.capture"
local compile = require "occlua.compile"
local entry = require "occlua.code.entry"
local files = require "occlua.base.files"
local json = require "occlua.base.json"
local knobs = require "occlua.compile.knobs"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local names = require "occlua.code.names"
local options = require "occlua.base.options"
local problem = require "occlua.base.problem"
local values = require "occlua.base.values"

local tuned = {}

local FORMAT, FOLDER, MANIFEST = 1, "tuned", "tuned.json"
local OWN_KNOBS = { "max_registers", "min_blocks", "smem_spills" } -- the other knobs hold for a whole module

---@class occlua.TunedKernel
---@field symbol string
---@field name string
---@field image string the key of the module that it is in
---@field registers integer
---@field paste string

---@class occlua.Tuned
---@field folder string
---@field kernels occlua.TunedKernel[]

---@class occlua.Winner
---@field capture occlua.Capture
---@field settings occlua.KnobSettings
---@field paste string
---@field without_flag occlua.Winner? what to take where another kernel's flag has won

---@type occlua.Check
local function check_winner(value)
  local verdict = type(value) == "table" and (value.verdict or {})
  if type(verdict) == "table" and not verdict.paste then
    return value
  elseif type(verdict) == "table" and values.word(value.folder) and type(verdict.best) == "table" then
    return value
  end
  return values.expected("{ folder = a capture's, verdict = what occ.recommend gave }", value)
end

---@param capture occlua.Capture
---@param verdict occlua.Recommendation with something to paste
---@return occlua.Winner
local function winner_of(capture, verdict)
  local winner = { capture = capture, settings = knobs.of_row(verdict.best), paste = verdict.paste }
  if verdict.without_flag then
    winner.without_flag = winner_of(capture, verdict.without_flag)
  end
  return winner
end

---@param winners occlua.Winner[] of one module, the most important first
---@return occlua.Winner[] winners of which none wants other flags for the module than an earlier one
---@return occlua.KnobSettings settings for the module
local function agreeing(winners)
  local shared, kept = {}, {}
  for _, winner in ipairs(winners) do
    local own = maps.without(winner.settings, OWN_KNOBS)
    local disagrees = next(own) and next(shared) and json.encode(own) ~= json.encode(shared)
    if disagrees and winner.without_flag then
      table.insert(kept, winner.without_flag)
    elseif disagrees then
      local name = names.brief(captured.name(winner.capture))
      problem.warn("%s stays as shipped: its flag would hold for its whole file, where another kernel's won", name)
    else
      shared = maps.merge(shared, own)
      table.insert(kept, winner)
    end
  end
  return kept, shared
end

---@param all occlua.Winner[] of one module
---@param folder string
---@return occlua.TunedKernel[]
local function save_module(all, folder)
  local winners, shared = agreeing(all)
  local first = winners[1].capture
  local request = captured.ptx_request(first, first.arch, shared)
  local ptx = files.read(request.file)
  for _, winner in ipairs(winners) do
    local limits = maps.merge(winner.settings, { max_threads = captured.bound_for(winner.capture) })
    ptx = entry.with_limits(ptx, winner.capture.symbol, limits)
    if winner.settings.smem_spills then
      ptx = entry.with_smem_spills(ptx, winner.capture.symbol)
    end
  end
  request.file, request.source = nil, ptx
  request.kernels = lists.map(winners, function(winner) return winner.capture.symbol end)
  local code = compile.code(request)
  files.write(("%s/%s.cubin"):format(folder, first.image), code.image)
  local saved = {}
  for i, kernel in ipairs(code.kernels) do
    saved[i] = maps.pick(kernel, { "symbol", "name", "registers" })
    saved[i].image, saved[i].paste = first.image, winners[i].paste
  end
  return saved
end

---Builds the winners of sweeps on captures, for occ.trace's `tuned` and for occ.confirm.
---@param output string a folder
---@param sweeps occlua.Captured[] each with the `verdict` of its sweep, if any; the most important first
---@return occlua.TunedKernel[] kernels that will be replaced
function tuned.save(output, sweeps)
  local folder = options.value("occ.save_tuned", values.word, output) .. "/" .. FOLDER
  local winners = {}
  for _, sweep in ipairs(options.value("occ.save_tuned", values.list_of(check_winner), sweeps)) do
    local capture = sweep.verdict and sweep.verdict.paste and captures.open(sweep.folder)
    if capture and not capture.image then
      problem.warn("%s can't be replaced, as its module wasn't seen to load", names.brief(captured.name(capture)))
    elseif capture then
      table.insert(winners, winner_of(capture, sweep.verdict))
    end
  end
  local is_made, wrong = files.make_folder(folder)
  if not is_made then
    problem.fail("can't write %s: %s", folder, wrong)
  end
  local winners_in, images = lists.group_by(winners, function(winner) return winner.capture.image end)
  local saved = {}
  for _, image in ipairs(images) do
    lists.append(saved, save_module(winners_in[image], folder))
  end
  files.write(folder .. "/" .. MANIFEST, json.encode { format = FORMAT, kernels = saved } .. "\n")
  return saved
end

local KERNEL_CHECKS =
  { symbol = values.word, name = values.word, image = values.word, registers = values.count, paste = values.word }

---@param output string that `save` was given
---@return occlua.Tuned
function tuned.open(output)
  local path = files.locate(MANIFEST, { output .. "/" .. FOLDER, output })
  if not files.kind(path) then
    problem.raise("%s holds no tuned code; 'occlua sweep_program.lua --output %s -- COMMAND' makes it", output, output)
  end
  local manifest = json.decode(files.read_text(path), path)
  if type(manifest) ~= "table" or manifest.format ~= FORMAT then
    problem.raise("%s is damaged, or from a newer occlua", path)
  end
  local folder = path:sub(1, -#MANIFEST - 2)
  local kernels = lists.map(options.value(path, values.list_of(values.table), manifest.kernels), function(kernel)
    local checked = options.read(path, KERNEL_CHECKS, kernel, maps.keys(KERNEL_CHECKS))
    local cubin_path = ("%s/%s.cubin"):format(folder, checked.image)
    if not binary.cubin(files.read(cubin_path)) then
      problem.raise("%s is cut short or damaged", cubin_path)
    end
    return checked
  end)
  return { folder = folder, kernels = kernels }
end

---@param kernel occlua.TunedKernel
---@param run occlua.ProgramRun
---@return string? why its tuned code didn't run
function tuned.why_unused(kernel, run)
  if not run.swapped[kernel.image] then
    return "the program didn't load the code that was captured; was it built anew?"
  end
  local function is_it(group) return group.symbol == kernel.symbol and group.registers == kernel.registers end
  if not lists.any(run.groups, is_it) then
    return "it was loaded, but wasn't seen to run"
  end
  return nil
end

---@param winners occlua.Tuned
---@param run occlua.ProgramRun
function tuned.tell_use(winners, run)
  if #winners.kernels == 0 then
    problem.note("%s has no winner, so the shipped code ran", winners.folder)
  end
  for _, kernel in ipairs(winners.kernels) do
    local why = tuned.why_unused(kernel, run)
    if why then
      problem.warn("%s didn't run tuned: %s", names.brief(kernel.name), why)
    else
      problem.note("%s ran with %s", names.brief(kernel.name), kernel.paste)
    end
  end
end

return tuned
