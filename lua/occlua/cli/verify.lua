-- occlua verify
local text = require "occlua.base.text"
local values = require "occlua.base.values"

local verify = {}

verify.spec = {
  name = "occlua verify",
  summary = "Check the model against the CUDA runtime and the chip of a local GPU\nIt exits with 1 on a difference.",
  example = "occlua verify --launches 20000 --seed 7",
  { "--gpu", "the GPU's index", value = "N", check = values.count, default = 0 },
  { "--device", "a device or profile to check in place of the GPU's own limits" },
  { "--launches", "how many random launches to try", value = "N", check = values.positive, default = 10000 },
  { "--seed", "chooses the launches", value = "N", check = values.count, default = 1 },
  "profile",
  "format",
}

---@param given table
---@param out occlua.Output
---@return integer status
function verify.run(given, out)
  local occ = require "occlua"
  local gpu = given.device and given.device:find "^gpu:" and occ.gpu(given.device) or occ.gpu(given.gpu)
  local found = occ.verify { gpu = gpu, device = given.device, launches = given.launches, seed = given.seed }
  out:say(
    "%s, compute capability %s, %d SMs: %s launches\n",
    gpu.name,
    gpu.cc,
    gpu.sm_count,
    text.grouped(found.launches)
  )
  out:result(found.checks)
  if found.sm_groups then
    out:say("\nsm_groups = {%s}", table.concat(found.sm_groups, ", "))
  elseif gpu.max_cluster_size > 1 then
    out:say "\nNo groups of SMs explain the runtime's answers about clusters."
  end
  if #found.differences > 0 then
    out.aside:write("\n", found.differences:head(20):format())
  end
  out:say("\n%s", #found.differences == 0 and "No difference." or text.grouped(#found.differences) .. " differences.")
  return #found.differences == 0 and 0 or 1
end

return verify
