-- Compiled code, kept in memory and on disk. The disk is only a help: whatever goes wrong there costs a compile.
local digest = require "occlua.native.digest"
local files = require "occlua.base.files"
local host = require "occlua.native.host"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"
local sources = require "occlua.compile.sources"
local system = require "occlua.native.system"
local tables = require "occlua.base.tables"
local toolkit = require "occlua.compile.toolkit"

local cache = {}

local DEFAULT_MIB, MEMORY_BYTES, MEMORY_ENTRIES, DIGEST_SIZE = 1024, 256 << 20, 1000, 64

---@type table<string, occlua.Code>
local remembered = {}
local remembered_bytes, remembered_count = 0, 0
---@type string?
local own_code

---@return string? folder nil if the cache is off
---@return number bytes that it may hold
function cache.place()
  local limit = (tonumber(os.getenv "OCCLUA_CACHE_MB" or "") or DEFAULT_MIB) * 2 ^ 20
  local base = (os.getenv "XDG_CACHE_HOME" or ""):match "^/.*" or os.getenv "HOME" and os.getenv "HOME" .. "/.cache"
  return limit > 0 and base and base .. "/occlua/code" or nil, limit
end

---@param request occlua.Request
---@param found occlua.Sources
---@return string key of all that shapes the code, occlua's own part in it included
function cache.key(request, found)
  own_code = own_code or pack.key(tables.map(host.list(), function(path)
    return (path:find "^lua/occlua/compile/" or path == "lua/occlua/init.lua") and host.read(path)
  end))
  local system_headers = tables.map(maps.keys(found.stamps), function(path)
    return not found.texts[path] and found.stamps[path]
  end)
  return pack.key { own_code, request.kind ~= "cubin" and toolkit.identity(), request, found.key, system_headers }
end

---@param key string
---@param code occlua.Code
local function remember(key, code)
  if remembered_bytes > MEMORY_BYTES or remembered_count >= MEMORY_ENTRIES then
    remembered, remembered_bytes, remembered_count = {}, 0, 0
  end
  remembered[key], remembered_bytes, remembered_count = code, remembered_bytes + #code.image, remembered_count + 1
end

---The files lie in 16 folders, each with its share of the limit, so that trimming reads only a few.
---@param key string
---@return string? path
---@return number share
local function path_of(key)
  local folder, limit = cache.place()
  return folder and ("%s/%s/%s"):format(folder, key:sub(1, 1), key), limit / 16
end

---@param key string
---@param found occlua.Sources
---@return occlua.Code?
function cache.get(key, found)
  local path = found.complete and not remembered[key] and path_of(key)
  local file <close> = path and io.open(path, "rb") or nil
  local bytes = file and file:read "a"
  if bytes and bytes:sub(1, DIGEST_SIZE) == digest.sha256(bytes:sub(DIGEST_SIZE + 1)) then
    system.touch(path)
    remember(key, (pack.decode(bytes, DIGEST_SIZE + 1)))
  end
  return remembered[key]
end

---@type table<string, number> bytes that a folder has room for, as far as this process knows
local room = {}

---Removes the files that were used longest ago.
---@param folder string
---@param share number
local function trim(folder, share)
  local entries, total = {}, 0
  for _, name in ipairs(system.list(folder) or {}) do
    local entry = system.stat(folder .. "/" .. name)
    if entry then
      entry.path, entries[#entries + 1], total = folder .. "/" .. name, entry, total + entry.size
    end
  end
  table.sort(entries, function(a, b) return a.modified > b.modified end)
  local target = total > share and 0.8 * share or share
  while total > target do
    local oldest = table.remove(entries)
    os.remove(oldest.path)
    total = total - oldest.size
  end
  room[folder] = math.min(share - total, share / 8) -- other processes fill it too
end

---@param path string
---@param bytes string
---@return string? problem
function cache.write(path, bytes)
  local _, wrong = files.make_folder(paths.folder_of(path))
  -- A digest finds a file that a crash cut short, so nothing waits for the disk.
  wrong = wrong or select(2, problem.try(files.write, path, bytes, true))
  return wrong and (wrong:gsub(".*: ", ""))
end

---@param key string
---@param found occlua.Sources
---@param code occlua.Code
---@return occlua.Code code
function cache.put(key, found, code)
  local changed = sources.changed(found)
  if changed then
    problem.fail("%s changed while it was being compiled; run it again", changed)
  elseif code.problem or not found.complete or not code.compiler then
    return code
  end
  remember(key, code)
  local path, share = path_of(key)
  if path then
    local bytes, folder = pack.encode(code), paths.folder_of(path)
    local wrong = cache.write(path, digest.sha256(bytes) .. bytes)
    room[folder] = (room[folder] or 0) - #bytes - DIGEST_SIZE
    if wrong then
      problem.warn("compiled code isn't being kept in %s: %s", cache.place(), wrong)
    elseif room[folder] < 0 then
      trim(folder, share)
    end
  end
  return code
end

return cache
