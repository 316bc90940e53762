-- What to change for more blocks, and what can be added for free. All of it is evaluated first.
local devices = require "occlua.devices"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local predict = require "occlua.predict.occupancy"
local text = require "occlua.base.text"
local values = require "occlua.base.values"
local vocabulary = require "occlua.vocabulary"

local advice = {}

---@class occlua.Advice
---@field kind "gain"|"block"|"free"
---@field change table keys of the vocabulary, with their new values
---@field blocks_per_sm integer after the change
---@field occupancy number
---@field text string

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%s %s%s"):format(text.grouped(count), noun, count == 1 and "" or "s")
end

---The least change to the kernel's resources that gives `blocks` blocks, if one does.
---@param engine any
---@param launch table
---@param now occlua.Occupancy
---@param blocks integer
---@return table change
---@return string words
local function cuts_for(engine, launch, now, blocks)
  local change, words = {}, {}
  local registers, room = engine:budget(maps.merge(launch, { static_smem = 0 }), blocks)
  local device = devices.resolve(launch.device)
  if (now.limits.registers or blocks) < blocks and registers then
    change.registers, words[#words + 1] = registers, counted(registers, "register")
  end
  if (now.limits.smem or blocks) < blocks and room then
    local static, dynamic = launch.static_smem or 0, launch.dynamic_smem or 0
    local kept = math.min(static, room, device.max_smem_per_block)
    change.static_smem, change.dynamic_smem = kept ~= static and kept or nil, math.min(dynamic, room - kept)
    words[#words + 1] = ("%s of %sshared memory"):format(
      counted(static + dynamic - kept - change.dynamic_smem, "fewer byte"), change.static_smem and
      change.dynamic_smem == dynamic and "static " or "")
  end
  local barriers = (device.barriers_per_sm or 0) // blocks
  if (now.limits.barriers or blocks) < blocks and barriers > 0 then
    change.barriers, words[#words + 1] = barriers, counted(barriers, "barrier")
  end
  return change, table.concat(words, " and ")
end

---@param launch table
---@param now occlua.Occupancy
---@param offer fun(kind: string, change: table, words: string, holds: fun(result: occlua.Occupancy): boolean)
local function offer_gains(launch, now, offer)
  local engine, most, reached = devices.engine(launch.device), math.min(now.limits.warps, now.limits.blocks), 0
  local function is_new_gain(result)
    local gain = result.blocks_per_sm > math.max(reached, now.blocks_per_sm)
    reached = gain and result.blocks_per_sm or reached
    return gain
  end
  -- The next step up, and the highest that is in reach.
  for _, blocks in ipairs { now.blocks_per_sm + 1, most } do
    if blocks > now.blocks_per_sm and blocks <= most then
      local change, words = cuts_for(engine, launch, now, blocks)
      offer("gain", change, words, is_new_gain)
    end
  end
  if (launch.carveout or -1) >= 0 then
    reached = 0
    offer("gain", { carveout = 100 }, "a carveout of 100%", is_new_gain)
  end
end

---@param launch table
---@param now occlua.Occupancy
---@param offer function
local function offer_block(launch, now, offer)
  local best = predict.best_block(maps.pick(launch,
    { "device", "registers", "static_smem", "dynamic_smem", "barriers", "carveout", "kernel" }))
  local threads, nearest = values.volume(launch.block), best.ties[1]
  for _, block in ipairs(best.ties) do
    nearest = math.abs(block - threads) < math.abs(nearest - threads) and block or nearest
  end
  if nearest then
    offer("block", { block = nearest }, ("a block of %s"):format(counted(nearest, "thread")), function(result)
      return result.occupancy > now.occupancy
    end)
  end
end

---@param launch table
---@param now occlua.Occupancy
---@param offer function
local function offer_room(launch, now, offer)
  local registers, smem = devices.engine(launch.device):budget(launch, now.blocks_per_sm)
  local function costs_nothing(result)
    return result.blocks_per_sm >= now.blocks_per_sm
  end
  local used = launch.registers or 0
  if registers and registers > used then
    offer("free", { registers = registers }, used == 0 and "up to " .. counted(registers, "register")
      or ("%s (%d in all)"):format(counted(registers - used, "more register"), registers), costs_nothing)
  end
  if smem and smem > (launch.dynamic_smem or 0) then
    offer("free", { dynamic_smem = smem },
      counted(smem - (launch.dynamic_smem or 0), "more byte") .. " of dynamic shared memory", costs_nothing)
  end
end

---What to change for more blocks, and what can be added for free.
---@param given occlua.Launch
---@return occlua.Advice[]
function advice.advise(given)
  local launch = vocabulary.with_kernel(options.read("occ.advise", vocabulary.checks, given, { "block" }))
  launch.device = devices.resolve(launch.device)
  local engine, list = devices.engine(launch.device), {}
  local now = engine:evaluate(launch)
  local function offer(kind, change, words, holds)
    local result = engine:evaluate(maps.merge(launch, change))
    if holds(result) then
      local outcome = ("%s %s (%s)"):format(kind == "free" and "still gives" or "gives",
        counted(result.blocks_per_sm, "block"), text.percent(result.occupancy))
      list[#list + 1] = maps.merge(maps.pick(result, { "blocks_per_sm", "occupancy" }),
        { kind = kind, change = change, text = words .. " " .. outcome })
    end
  end
  offer_gains(launch, now, offer)
  offer_block(launch, now, offer)
  if now.launchable then
    offer_room(launch, now, offer)
  end
  return list
end

return advice
