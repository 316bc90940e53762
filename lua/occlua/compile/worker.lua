-- The calls of a compile worker.
local build = require "occlua.compile.build"
local sources = require "occlua.compile.sources"

local calls = {}

---@type occlua.Sources?
local latest

---@param given { request: occlua.Request, sources: string, skip_nvrtc: boolean }
---@return occlua.Code
function calls.compile(given)
  if not latest or latest.key ~= given.sources then
    latest = sources.read(given.request)
  end
  return build.run(given.request, latest, given.skip_nvrtc)
end

return calls
