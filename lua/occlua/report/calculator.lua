-- All that an occupancy calculator shows, as text.
local advice = require "occlua.predict.advice"
local devices = require "occlua.devices"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local predict = require "occlua.predict.occupancy"
local sweep = require "occlua.predict.sweep"
local tables = require "occlua.base.tables"
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local calculator = {}

local grouped = text.grouped

---@param rows table[] the first cell of each is a label, and the rest are aligned to the right
---@return string
local function block(rows)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      row[i] = math.type(cell) and grouped(cell) or cell
      widths[i] = math.max(widths[i] or 0, text.width(row[i]))
    end
  end
  for r, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      row[i] = text.pad(cell, widths[i], i > 1)
    end
    lines[r] = "  " .. table.concat(row, "   "):match "^.*%S" .. (row.note and "   " .. row.note or "") .. "\n"
  end
  return table.concat(lines)
end

---@param device occlua.Device
---@param launch table
---@return string
local function heading(device, launch)
  local capability = device.cc and "compute capability " .. device.cc
  local name = device.name == device.cc and capability or device.name .. (capability and ", " .. capability or "")
  local parts = { ("%s threads"):format(values.label(launch.block)) }
  for _, part in ipairs {
    { "registers", "%s registers" },
    { "static_smem", "%s bytes static" },
    { "dynamic_smem", "%s bytes dynamic" },
    { "barriers", "%s barriers", 1 },
    { "carveout", "carveout %s%%", -1 },
    { "cluster", "cluster %s", 1 },
    { "grid", "grid %s" },
  } do
    local value = launch[part[1]]
    parts[#parts + 1] = value
        and value ~= (part[3] or 0)
        and part[2]:format(math.type(value) and grouped(value) or values.label(value))
      or nil
  end
  return ("%s%s\n%s\n"):format(
    name:gsub("^compute capability", "Compute capability"),
    device.architecture and " (" .. device.architecture .. ")" or "",
    (
      launch.kernel
        and launch.kernel.name
        and require("occlua.code.names").brief(launch.kernel.name) .. ": "
      or ""
    ) .. table.concat(parts, ", ")
  )
end

---@param device occlua.Device
---@param launch table
---@param result occlua.Occupancy
---@return string
local function outcome(device, launch, result)
  local rows = {
    { "Active blocks per SM", result.blocks_per_sm, note = "of " .. device.max_blocks_per_sm },
    { "Active warps per SM", result.warps_per_sm, note = "of " .. device.max_threads_per_sm // device.warp_size },
    { "Active threads per SM", result.threads_per_sm, note = "of " .. grouped(device.max_threads_per_sm) },
    {
      "Occupancy",
      text.percent(result.occupancy),
      note = result.launchable and "limited by " .. result.limited_by or nil,
    },
  }
  if result.resident_blocks_per_sm ~= result.blocks_per_sm then
    rows[#rows + 1] = { "Resident blocks per SM", result.resident_blocks_per_sm, note = "what the chip really holds" }
  end
  if values.volume(launch.cluster or 1) > 1 and result.launchable then
    rows[#rows + 1] = {
      "Active clusters",
      result.active_clusters or "unknown",
      note = not result.active_clusters and "it needs the card's sm_groups" or nil,
    }
  end
  if launch.grid and result.launchable then
    rows[#rows + 1] = {
      "Waves",
      result.waves or "unknown",
      note = result.tail and ("the last is %s full"):format(text.percent(result.tail))
        or "name a product, whose SMs are known",
    }
  end
  local remark = result.reason and "This can't launch: " .. result.reason .. "."
    or result.needs_optin
      and ("Past %s bytes, the kernel has to opt in with cudaFuncAttributeMaxDynamicSharedMemorySize."):format(
        grouped(device.max_smem_per_block)
      )
  return block(rows) .. (remark and "\n" .. text.wrap(remark, 80) .. "\n" or "")
end

---@param device occlua.Device
---@param launch table
---@param result occlua.Occupancy
---@return string
local function allocation(device, launch, result)
  local limiters, rows = "+" .. result.limited_by .. "+", { { "Resource", "One block", "Per SM", "Blocks allowed" } }
  local reserved = device.reserved_smem_per_block
  for _, resource in ipairs {
    { "warps", "Warps", result.allocated.warps, device.max_threads_per_sm // device.warp_size },
    { "blocks", "Blocks", 1, device.max_blocks_per_sm },
    { "registers", "Registers", result.allocated.registers, device.registers_per_sm },
    { "smem", "Shared memory", result.allocated.smem, device.smem_per_sm },
    (device.barriers_per_sm or 0) > 0 and { "barriers", "Barriers", launch.barriers or 1, device.barriers_per_sm }
      or nil,
  } do
    rows[#rows + 1] = {
      resource[2],
      resource[3],
      resource[4],
      result.limits[resource[1]] or "no limit",
      note = limiters:find("+" .. resource[1] .. "+", 1, true) and "<- limiter" or nil,
    }
  end
  return block(rows)
    .. (
      reserved > 0
        and ("  A block's shared memory includes %s bytes reserved for the driver.\n"):format(grouped(reserved))
      or ""
    )
end

---@param device occlua.Device
---@return string
local function limits(device)
  return block(lists.filter({
    { "SMs", device.sm_count },
    { "Threads per warp", device.warp_size },
    { "Threads per SM", device.max_threads_per_sm, note = "per block: " .. grouped(device.max_threads_per_block) },
    { "Blocks per SM", device.max_blocks_per_sm },
    {
      "Registers per SM",
      device.registers_per_sm,
      note = ("per block: %s; per thread: %d"):format(
        grouped(device.max_registers_per_block),
        device.max_registers_per_thread
      ),
    },
    {
      "Register unit",
      device.register_unit,
      note = ("per warp, from one of %d files"):format(device.sub_partitions),
    },
    {
      "Shared memory per SM",
      device.smem_per_sm,
      note = ("per block: %s; with the opt-in: %s"):format(
        grouped(device.max_smem_per_block),
        grouped(device.max_smem_per_block_optin)
      ),
    },
    { "Shared memory unit", device.smem_unit },
  }, function(row) return row[2] end))
end

---@param launch table checked, with what its kernel supplies
---@return string
function calculator.describe(launch)
  local device, result = devices.resolve(launch.device), predict.occupancy(launch)
  return table.concat({
    heading(device, launch),
    outcome(device, launch, result),
    allocation(device, launch, result),
    "Physical limits\n" .. limits(device),
  }, "\n")
end

---A graph of steps needs only the rows where it turns.
---@param t occlua.Table by a rising axis
---@param axis string
---@return occlua.Table
local function corners_of(t, axis)
  local place, warps, count = t:reader(axis), t:column "warps_per_sm", #t
  local places, heights = {}, {}
  for i = 1, count do
    if warps[i] ~= warps[i - 1] or i == count then
      places[#places + 1], heights[#heights + 1] = place(i), warps[i]
    end
  end
  local source = require("occlua.table.stored").of_columns({ [axis] = places, warps_per_sm = heights }, #places)
  return require("occlua.table").new(source, { axis, "warps_per_sm" })
end

---Warps against each of block size, registers and shared memory, the rest of the launch unchanged.
---@param launch table
---@return { rows: occlua.Table, plot: occlua.PlotOptions }[]
function calculator.graphs(launch)
  local device, warps = devices.resolve(launch.device), predict.occupancy(launch).warps_per_sm
  local static, most = launch.static_smem or 0, device.max_smem_per_block_optin
  local function spread(first, last, unit)
    return sweep.range(first, math.max(first, last), unit * math.max(1, (last - first) // unit // 64))
  end
  return tables.map({
    {
      "block",
      "block size",
      spread(device.warp_size, device.max_threads_per_block, device.warp_size),
      values.volume(launch.block),
    },
    { "registers", "registers per thread", spread(1, device.max_registers_per_thread, 1), launch.registers or 0 },
    {
      "dynamic_smem",
      "dynamic shared memory",
      spread(0, most - static, most > 65536 and 1024 or 256),
      launch.dynamic_smem or 0,
    },
  }, function(graph)
    local axis, now = graph[1], graph[4]
    local places = lists.concat(graph[3], { now })
    table.sort(places)
    local fixed = maps.merge(launch, { over = { [axis] = places } })
    fixed[axis], fixed.grid = nil, nil
    return {
      rows = corners_of(sweep.sweep(fixed), axis),
      plot = {
        x = axis,
        y = "warps_per_sm",
        kind = "steps",
        mark = { now, warps },
        title = ("Warps per SM against %s (◆ is %s)"):format(graph[2], grouped(now)),
      },
    }
  end)
end

---@param launch table
---@return string
function calculator.advice(launch)
  local sections = { gain = {}, free = {} }
  for _, piece in ipairs(advice.advise(launch)) do
    table.insert(sections[piece.kind] or sections.gain, "  " .. piece.text .. "\n")
  end
  local now = predict.occupancy(launch)
  if now.resident_blocks_per_sm < now.blocks_per_sm then
    table.insert(
      sections.gain,
      1,
      ("  The chip holds only %d of the %d blocks that the runtime counts, so %s.\n"):format(
        now.resident_blocks_per_sm,
        now.blocks_per_sm,
        values.volume(launch.cluster or 1) > 1 and "larger blocks hold more warps" or "raise the carveout"
      )
    )
  elseif now.reason and now.reason:find "cluster" then
    sections.gain[1] = "  The shape: " .. now.reason .. ".\n"
  end
  local nothing = now.occupancy == 1 and "  Nothing: the SM is full.\n"
    or "  No change of block size, registers or shared memory alone holds more warps.\n"
  return "What to change\n"
    .. (#sections.gain > 0 and table.concat(sections.gain) or nothing)
    .. (#sections.free > 0 and "\nWhat can be added for free\n" .. table.concat(sections.free) or "")
end

return calculator
