local h = require "support.helpers"
local stand_in = require "support.stand_in"
local verdicts = require "support.verdicts"

local compiling = h.with_compiler(it, pending)

local TWINS = { twins = h.spec .. "/support/stand_in/state_twins.lua" }

insulate("a run on the stand-in GPU", function()
  verdicts(stand_in.install(teardown, TWINS), compiling, assert, 1)
end)

describe("a kernel with state", function()
  local PLAN = [[
    local occ = require "occlua"
    return { file = %q, kernel = "drain", over = { block = { 1 } }, launch = { grid = 1 },
      args = { occ.zeros("i32", 40), 40, occ.zeros("u32", 1) }, check = { reference = { block = 2 }, outputs = { 1 } } }]]

  compiling("gets fresh inputs as a reference, and in sweep_regs.lua", function()
    local folder = h.folder { ["plan.lua"] = PLAN:format(h.spec .. "/support/state.cu") }
    h.has(h.output(stand_in.shell(TWINS) .. "occlua tune plan.lua", folder), "1.00 times as fast as the reference (401 µs)")
    h.has(h.output(stand_in.shell(TWINS) .. "occlua sweep_regs.lua plan.lua", folder), "401")
  end)
end)
