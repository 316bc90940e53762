-- Which kernels of a program can be faster, and the gain in that program
local occ = require "occlua"

local flags, out = occ.command {
  name = "occlua sweep_program.lua",
  summary = "Sweep the registers of a program's costliest kernels, and confirm the gains in the program",
  example = "occlua sweep_program.lua --output tuned -- ./my_app --its flags",
  "command",
  "kernel_pattern",
  { "--output", "a new folder that keeps the captures and the winners", value = "FOLDER" },
  "top_kernels",
  "sweep_seconds",
  "no_refine",
  "rounds",
  "most_memory",
  "format",
  "html",
}

io.stderr:write(
  ("occlua: the program will be run twice, to trace and to capture, and %d more times if there is a gain to confirm\n")
    :format(2 * flags.rounds)
)

-- 1. Capture a launch of each kernel that matters.
local kernels, folder = occ.capture_costliest {
  command = flags.command,
  kernel = flags.kernel,
  output = flags.output,
  top = flags.top,
  most_memory = flags.most_memory,
}

-- 2. Sweep each on its own. One that can't be swept costs only its own row.
---@param kernel occlua.Captured
---@return occlua.Recommendation
local function sweep_one(kernel)
  local plan, sweep = occ.vary_registers(kernel.plan, { seconds = flags.seconds })
  local t = occ.tune(plan, sweep.options)
  if not flags.no_refine then
    t = occ.refine(t, plan, sweep)
  end
  return occ.recommend(t, sweep)
end

for _, kernel in ipairs(kernels) do
  if not kernel.problem then
    local is_swept, result = pcall(sweep_one, kernel)
    if is_swept then
      kernel.verdict = result
    else
      kernel.problem = tostring(result)
    end
  end
end

-- 3. Run the program with the winners in it, in turn with the shipped code.
occ.save_tuned(folder, kernels)
local gains, whole = occ.confirm { command = flags.command, tuned = folder, rounds = flags.rounds }

-- 4. Say what was seen there.
local t, paragraphs = occ.conclude(kernels, gains, whole)
out:say ""
out:result(t)
for _, paragraph in ipairs(paragraphs) do
  out:say("\n%s", paragraph)
end
if flags.output then
  t:save(folder .. "/results.csv")
end
if flags.html then
  local page = occ.report.page { title = "What can be faster", subtitle = table.concat(flags.command, " ") }
  for _, paragraph in ipairs(paragraphs) do
    page:text(paragraph)
  end
  page:table(t):provenance():save(flags.html)
end
if #t:where { result = "not tuned" } == #t then
  os.exit(1, true)
end
