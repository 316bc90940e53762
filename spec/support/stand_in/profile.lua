-- The module occlua.native.profile. A twin's second value has what is counted of its run: `warps`, `issue` and `dram` in
-- percent, `sectors` of local memory, and `stalls(launch)`, which gives samples by offset and reason.
local twins, watch = ...

local GAP_US = 30 -- that a counted range holds beside its kernels
local PREFIX = "smsp__pcsamp_warps_issue_stalled_"

local has_counted = false

local function nothing() return true end

local function refusal() return twins.refusal and twins.refusal() end

local Counters = { begin = nothing, close = nothing }
Counters.__index = Counters

function Counters:start_pass()
  watch.forget()
  return true
end

-- It takes two passes.
function Counters:end_pass()
  self.runs, self.is_second = watch.runs(), not self.is_second
  watch.forget()
  return not self.is_second
end

function Counters:finish()
  local busy_us, sums = 0, { warps = 0, issue = 0, dram = 0, sectors = 0 }
  for _, run in ipairs(self.runs) do
    busy_us = busy_us + run.us
    sums.sectors = sums.sectors + (run.more.sectors or 0)
    for _, name in ipairs { "warps", "issue", "dram" } do
      sums[name] = sums[name] + run.us * (run.more[name] or 0)
    end
  end
  return {
    ["gpu__time_duration.sum"] = 1000 * (busy_us + GAP_US),
    ["sm__warps_active.avg.pct_of_peak_sustained_active"] = sums.warps / busy_us,
    ["smsp__issue_active.avg.pct_of_peak_sustained_active"] = sums.issue / busy_us,
    ["dram__throughput.avg.pct_of_peak_sustained_elapsed"] = sums.dram / (busy_us + GAP_US),
    ["l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"] = 0.75 * sums.sectors,
    ["l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"] = 0.25 * sums.sectors,
  }
end

local Sampler = { start = Counters.start_pass, __close = nothing }
Sampler.__index = Sampler

function Sampler:stop()
  self.runs = watch.runs()
  watch.forget()
  return true
end

function Sampler:read()
  local instructions = {}
  for _, run in ipairs(has_counted and {} or self.runs) do
    for offset, by_reason in pairs(run.more.stalls and run.more.stalls(run.launch) or {}) do
      local samples = { smsp__pcsamp_sample_count = 1000000 }
      for reason, count in pairs(by_reason) do
        samples[PREFIX .. reason], samples[PREFIX .. reason .. "_not_issued"] = count, count // 2
      end
      table.insert(instructions, { symbol = run.launch.symbol, offset = offset, samples = samples })
    end
  end
  return instructions
end

local profile = { open = nothing }

function profile.counters()
  if refusal() then
    return nil, refusal()
  end
  has_counted = true
  return setmetatable({}, Counters)
end

function profile.sampler()
  if refusal() then
    return nil, refusal()
  end
  return setmetatable({}, Sampler)
end

return profile
