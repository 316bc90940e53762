-- Takes any text for a capture's capture.json, as it is and with its digest put right. Opening it and making its job and
-- its check may give only occlua's own errors.
local checks = require "occlua.plan.check"
local digest = require "occlua.native.digest"
local files = require "occlua.base.files"
local jobs = require "occlua.plan.job"
local json = require "occlua.base.json"
local maps = require "occlua.base.maps"
local problem = require "occlua.base.problem"

local folder = os.getenv "FUZZ_CAPTURE" -- a copy of a sound one

local function open(text)
  files.write(folder .. "/capture.json", text, true)
  local plan = { capture = folder, folder = "." }
  jobs.resolver(plan, "sm_90") { max_registers = 32 }
  checks.resolver(plan, "sm_90")
end

return function(text)
  problem.try(open, text)
  local manifest = problem.try(json.decode, text, "capture.json")
  if type(manifest) == "table" then
    manifest.digest = digest.sha256(json.encode(maps.without(manifest, { "digest" })))
    problem.try(open, json.encode(manifest))
  end
end
