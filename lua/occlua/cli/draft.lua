-- occlua init
local files = require "occlua.base.files"
local maps = require "occlua.base.maps"
local paths = require "occlua.base.paths"
local problem = require "occlua.base.problem"

local command = {}

command.spec = {
  name = "occlua init",
  summary = "Write a starting plan from a kernel's signature",
  example = "occlua init saxpy.cu --kernel saxpy -D ITEMS=4",
  { "file", "a .cu file" },
  { "-o --output", "the plan to write, which mustn't exist; by default the file's name with .lua", value = "FILE" },
  "kernel",
  "device",
  "compile",
}

---@param given table
---@param out occlua.Output
function command.run(given, out)
  local path = given.output or given.file:gsub("%.%w+$", "") .. ".lua"
  if paths.extension_of(given.file) == "lua" then
    problem.usage("%s is Lua; give the kernel's .cu file", given.file)
  elseif files.kind(path) then
    problem.usage("%s exists already; choose another name with -o", path)
  end
  local chosen = maps.pick(given, maps.keys(require("occlua.compile.request").checks))
  files.write(path, require("occlua").draft(chosen, paths.folder_of(path)))
  out:say("Wrote %s. Make its guesses yours, and then run: occlua tune %s", path, require("occlua.base.shell").quote(path))
end

return command
