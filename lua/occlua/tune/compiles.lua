-- The compiles of a run: each once, from the cache or else in one of several worker processes.
local cache = require "occlua.compile.cache"
local compile = require "occlua.compile"
local files = require "occlua.base.files"
local pools = require "occlua.process.pool"
local shared = require "occlua.process.shared"
local sources = require "occlua.compile.sources"
local worker = require "occlua.process.worker"

local compiles = {}

local LONGEST_COMPILE = 1800 -- seconds

---@class occlua.Compiles
---@field count integer of real compiles so far
---@field sources_of fun(request: occlua.Request): occlua.Sources which reads each set of files once
---@field package workers occlua.Pool
---@field package uncached occlua.SharedWork compiles that are under way, and results that the cache won't keep
---@field package scratch { path: string }?
local Compiles = {}
Compiles.__index = Compiles

---@param most_workers integer
---@return occlua.Compiles for a `<close>` variable
function compiles.new(most_workers)
  local self = setmetatable({ count = 0, uncached = shared.new(), sources_of = sources.reader() }, Compiles)
  self.workers = pools.new(most_workers, function()
    self.scratch = self.scratch or files.scratch()
    return worker.new("compile", self.scratch.path)
  end)
  return self
end

function Compiles:__close()
  local _ <close> = self.scratch
  for _, each in ipairs(self.workers.items) do
    each:stop()
  end
end

---@param self occlua.Compiles
---@param request occlua.Request
---@param text occlua.Sources
---@return occlua.Code
local function build(self, request, text)
  return self.workers:with(function(compiler)
    self.count = self.count + 1
    local order = { request = request, sources = text.key, skip_nvrtc = compile.needs_nvcc(text) }
    local code, wrong = compiler:call("compile", order, LONGEST_COMPILE)
    return code or { problem = "the compiler failed: " .. wrong.message, transient = true }
  end)
end

---Call it in a task of the loop.
---@param request occlua.Request
---@return occlua.Code code
---@return string? problem
function Compiles:code(request)
  local text = self.sources_of(request)
  local key = cache.key(request, text)
  local code = cache.get(key, text)
  if not code then
    code = self.uncached:get(key, function() return cache.put(key, text, build(self, request, text)) end)
    if cache.get(key, text) then
      self.uncached:forget(key)
    end
  end
  return code, compile.review(request, text, code)
end

return compiles
