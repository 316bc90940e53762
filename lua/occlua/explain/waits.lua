-- What the reasons of PC sampling mean, and what to do about each.
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"

local waits = {}

---How often a warp was found in each state, by Nsight Compute's name for it.
---@alias occlua.Samples table<string, number>

---@class occlua.Wait
---@field cause string what the warps wait for
---@field advice string

local FEWER_DEPENDENCES = "Give each thread more work that is independent, or raise the occupancy."
local FEWER_BRANCHES = "Unroll short loops, and keep the threads of a warp on one path."

---@type table<string, occlua.Wait>
local MEANINGS = {
  long_scoreboard = {
    cause = "data from global or local memory",
    advice = "Start the load earlier or several at once, have neighbouring threads read neighbouring addresses, or "
      .. "keep what is read again in shared memory.",
  },
  short_scoreboard = {
    cause = "shared memory, or a special function such as a root or a sine",
    advice = "Look for bank conflicts, and keep what is read again in registers.",
  },
  lg_throttle = {
    cause = "room in the queue of global and local accesses",
    advice = "Make fewer and wider accesses, as with float4, at neighbouring addresses.",
  },
  mio_throttle = {
    cause = "room in the queue of shared memory and special functions",
    advice = "Make fewer and wider accesses to shared memory, and look for bank conflicts.",
  },
  tex_throttle = { cause = "room in the texture unit's queue", advice = "Make fewer and wider fetches." },
  math_pipe_throttle = {
    cause = "an arithmetic unit that is busy",
    advice = "Do less arithmetic of this type, or use a narrower type. More occupancy won't help.",
  },
  wait = { cause = "the result of an instruction just before", advice = FEWER_DEPENDENCES },
  dispatch_stall = { cause = "the dispatcher", advice = FEWER_DEPENDENCES },
  barrier = {
    cause = "other warps at a barrier",
    advice = "Even out the warps' work before it, or use smaller blocks or fewer barriers.",
  },
  membar = { cause = "a memory fence", advice = "Use fewer fences, or one of a narrower scope." },
  branch_resolving = { cause = "the target of a branch", advice = FEWER_BRANCHES },
  no_instructions = {
    cause = "their next instructions to be fetched",
    advice = "That is usual in a very short kernel. In a large one, unroll and inline less.",
  },
  imc_miss = {
    cause = "constant memory or the kernel's arguments",
    advice = "That is usual in a very short kernel. Otherwise have all threads of a warp read the same constant.",
  },
  drain = { cause = "their last stores to finish", advice = "Store to neighbouring addresses, and earlier." },
  sleeping = { cause = "a sleep to end", advice = "Sleep less, or wait for less." },
  gmma = { cause = "the tensor cores", advice = "Keep more than one wgmma in flight." },
}

-- The warp issued an instruction, or could have.
local READY = { selected = true, not_selected = true }

---@param reason string
---@return occlua.Wait
function waits.meaning(reason)
  return MEANINGS[reason] or { cause = "what Nsight Compute calls " .. reason, advice = FEWER_DEPENDENCES }
end

---@class occlua.Tally
---@field all number samples
---@field stalled number those in which the warp couldn't issue
---@field reason string? the commonest stall
---@field for_reason number its samples

---@param all_samples occlua.Samples[]
---@return occlua.Tally
function waits.tally(all_samples)
  local tally, stalls = { all = 0, stalled = 0 }, {}
  for _, samples in ipairs(all_samples) do
    for reason, count in pairs(samples) do
      tally.all = tally.all + count
      if not READY[reason] and count > 0 then
        tally.stalled = tally.stalled + count
        stalls[reason] = (stalls[reason] or 0) + count
      end
    end
  end
  tally.reason = lists.least(maps.keys(stalls), 1, function(reason) return -stalls[reason] end)[1]
  tally.for_reason = stalls[tally.reason] or 0
  return tally
end

---@param subject occlua.Subject with a profile
---@return occlua.Tally tally of the kernel and all that it calls
function waits.of_kernel(subject)
  local is_section = { [subject.kernel.symbol] = true }
  for _, instruction in ipairs(subject.instructions) do
    if instruction.section then
      is_section[instruction.section] = true
    end
  end
  local all_samples = {}
  for section in pairs(is_section) do
    for _, samples in pairs(subject.profile.samples[section] or {}) do
      table.insert(all_samples, samples)
    end
  end
  return waits.tally(all_samples)
end

return waits
