-- What the headings of a batch mean, as people and other tools write them.
local engine = require "occlua.native.engine"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"
local suggest = require "occlua.base.suggest"
local tables = require "occlua.base.tables"

local headings = {}

local LONGEST, MOST_DOUBTED, MOST_LISTED = 100, 200, 8

-- Headings without their case, punctuation and unit.
local SPELLINGS = {
  device = { "device", "gpu", "cc", "computecapability", "capability", "arch" },
  block = { "block", "blocksize", "blockdim", "threads", "threadsperblock" },
  grid = { "grid", "gridsize", "griddim" },
  cluster = { "cluster", "clustersize" },
  registers = { "registers", "regs", "registersperthread", "regsperthread" },
  static_smem = { "staticsmem", "staticshared", "staticsharedmemory", "staticsharedmemoryperblock" },
  dynamic_smem = {
    "dynamicsmem",
    "dynamicshared",
    "dynamicsharedmemory",
    "dynamicsharedmemoryperblock",
    "dynsmem",
    "smem",
    "sharedmemory",
    "sharedmemoryperblock",
  },
  barriers = { "barriers", "namedbarriers", "barriersperblock" },
  carveout = { "carveout" },
  max_threads = { "maxthreads" },
}
local UNITS = {}
for scale, words in pairs {
  [1] = "b byte bytes percent",
  [1024] = "k kb kib kbyte kbytes kilobyte kilobytes kibibytes",
  [1 << 20] = "mb mib mbyte mbytes megabytes",
} do
  for word in words:gmatch "%S+" do
    UNITS[word] = scale
  end
end

---@type table<string, { key: string, rank: integer }>
local MEANINGS = {}
for key, spellings in pairs(SPELLINGS) do
  for rank, spelling in ipairs(spellings) do
    MEANINGS[spelling] = { key = key, rank = rank }
  end
end

---@param heading string
---@return string stem
---@return integer unit in bytes
local function parts_of(heading)
  local stem, unit = "", 1
  for word in heading:sub(1, LONGEST):lower():gsub("/", " per "):gmatch "%w+" do
    stem, unit = stem .. (UNITS[word] and "" or word), math.max(unit, UNITS[word] or 1)
  end
  return stem, unit
end

---@param heading string
---@return { key: string, rank: integer }?
function headings.meaning(heading)
  if #heading <= LONGEST then
    return MEANINGS[parts_of(heading)] or MEANINGS[parts_of((heading:gsub("%b()", ""):gsub("%b[]", "")))]
  end
end

---@param opened occlua.Sheet
---@param fields table<string, integer>
local function warn_of_unread(opened, fields)
  local used = lists.positions(tables.map(maps.keys(fields), function(key) return fields[key] end))
  local results, known, unread = lists.positions(engine.columns), maps.keys(MEANINGS), {}
  for i = 1, math.min(#opened.names, MOST_DOUBTED) do
    local name = opened.names[i]
    local stem, meaning = parts_of(name), headings.meaning(name)
    local like = suggest.nearest(stem, known)[1]
    local near = meaning or like and 2 * #stem > #like and MEANINGS[like]
    if near and not used[i] and not results[name] and #stem > 3 and (meaning or not fields[near.key]) then
      problem.warn("%s: column %d (%s) is kept, but isn't read as %s", opened.path, i, name, near.key)
    elseif not used[i] and not results[name] then
      unread[#unread + 1] = name
    end
  end
  local lacking = not (fields.device and fields.registers and (fields.static_smem or fields.dynamic_smem))
  if lacking and unread[1] then -- one of them may be the missing input, in other words
    local listed = table.concat(unread, ", ", 1, math.min(#unread, MOST_LISTED))
    problem.note("%s: kept, but not read: %s%s", opened.path, listed, #unread > MOST_LISTED and ", ..." or "")
  end
end

---@param opened occlua.Sheet
---@return table<string, integer> fields where each key is
function headings.fields(opened)
  local fields, ranks = {}, {}
  for i, name in ipairs(opened.names) do
    local meaning, twin = headings.meaning(name), headings.meaning((name:gsub("_2$", "")))
    if twin and fields[twin.key] and ranks[twin.key] == twin.rank then
      problem.raise("%s: columns %d and %d both give %s", opened.path, fields[twin.key], i, twin.key)
    elseif meaning and meaning.rank < (ranks[meaning.key] or math.huge) then
      fields[meaning.key], ranks[meaning.key] = i, meaning.rank
    end
  end
  warn_of_unread(opened, fields)
  return fields
end

---@param heading string of a column of sizes
---@return integer bytes in its unit
function headings.unit(heading) return (select(2, parts_of(heading))) end

return headings
