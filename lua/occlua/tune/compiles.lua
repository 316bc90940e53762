-- The compiles of a run: each once, from the cache or else in one of several worker processes.
local cache = require "occlua.compile.cache"
local compile = require "occlua.compile"
local files = require "occlua.base.files"
local pools = require "occlua.process.pool"
local scope = require "occlua.base.scope"
local shared = require "occlua.process.shared"
local sources = require "occlua.compile.sources"
local worker = require "occlua.process.worker"

local compiles = {}

---@class occlua.Compiles
---@field count integer of real compiles so far
---@field sources_of fun(request: occlua.Request): occlua.Sources which reads each set of files once
---@field package workers occlua.Pool
---@field package uncached occlua.SharedWork compiles that are under way, and results that the cache won't keep
---@field package timeout number
---@field package scratch { path: string }?
local Compiles = {}
Compiles.__index = Compiles

---@param most_workers integer
---@param timeout number seconds for one compile
---@return occlua.Compiles for a `<close>` variable
function compiles.new(most_workers, timeout)
  local self = { count = 0, timeout = timeout, uncached = shared.new(), sources_of = sources.reader() }
  setmetatable(self, Compiles)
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
    local _ <close> = scope.on_close(function()
      if compiler.is_busy then -- this task was cancelled
        compiler:stop()
      end
    end)
    local code, wrong = compiler:call("compile", order, self.timeout)
    if code then
      return code
    end
    local hint = wrong.name == "timed_out" and " (compile_timeout)" or ""
    return { problem = "the compiler failed: " .. wrong.message .. hint, transient = true }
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
