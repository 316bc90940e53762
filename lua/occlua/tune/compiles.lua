-- The compiles of a run: each once, from the cache or else in one of several worker processes.
local cache = require "occlua.compile.cache"
local compile = require "occlua.compile"
local files = require "occlua.base.files"
local loop = require "occlua.process.loop"
local sources = require "occlua.compile.sources"
local tables = require "occlua.base.tables"
local worker = require "occlua.process.worker"

local compiles = {}

local LONGEST_COMPILE = 1800

---@class occlua.Compiles
---@field count integer of real compiles so far
---@field package pool occlua.Pool
---@field package pending table<string, { line: occlua.Line, code: occlua.Code? }>
---@field package read fun(request: occlua.Request): occlua.Sources
---@field package scratch { path: string }?
local Compiles = {}
Compiles.__index = Compiles

---@param jobs integer the most processes
---@return occlua.Compiles for a `<close>` variable
function compiles.new(jobs)
  local self = setmetatable({ count = 0, pending = {}, read = sources.reader() }, Compiles)
  self.pool = loop.pool(jobs, function()
    self.scratch = self.scratch or files.scratch()
    return worker.new("compile", self.scratch.path)
  end)
  return self
end

function Compiles:__close()
  tables.map(self.pool.made, function(each) each:stop() end)
  local _ <close> = self.scratch
end

---@param request occlua.Request
---@return occlua.Sources
function Compiles:sources(request) return self.read(request) end

---@param self occlua.Compiles
---@param request occlua.Request
---@param found occlua.Sources
---@return occlua.Code
local function build(self, request, found)
  return self.pool:with(function(compiler)
    self.count = self.count + 1
    local given = { request = request, sources = found.key, skip_nvrtc = compile.needs_nvcc(found) }
    local code, failure = compiler:call("compile", given, LONGEST_COMPILE)
    return code or { problem = "the compiler failed: " .. failure.message, transient = true }
  end)
end

---@param request occlua.Request
---@return occlua.Code code
---@return string? problem
function Compiles:code(request)
  local found = self:sources(request)
  local key = cache.key(request, found)
  local entry = self.pending[key] or { code = cache.get(key, found) }
  if not entry.code and entry.line then
    entry.line:wait()
  elseif not entry.code then
    self.pending[key], entry.line = entry, loop.line()
    entry.code = cache.put(key, found, build(self, request, found))
    self.pending[key] = not cache.get(key, found) and entry or nil -- what the cache won't keep stays here
    entry.line:wake(true)
  end
  local code = entry.code --[[@as occlua.Code]]
  return code, compile.review(request, found, code)
end

return compiles
