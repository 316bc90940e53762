-- The command lines of the subcommands and of the bundled scripts.
local cli = require "occlua.cli"
local flags = require "occlua.command.flags"
local lists = require "occlua.base.lists"
local occ = require "occlua"
local script = require "occlua.cli.script"
local tables = require "occlua.base.tables"

---@class occlua.DescribedCommand
---@field name string the word after `occlua`
---@field spec occlua.Command
---@field flags occlua.Flag[]

---Runs a script only as far as its call of occ.command.
---@param name string
---@return occlua.Command
local function spec_of_script(name)
  local real = occ.command
  occ.command = coroutine.yield
  local spec = coroutine.wrap(script.run)("occlua:scripts/" .. name, {})
  occ.command = real
  return spec
end

---@return occlua.DescribedCommand[]
return function()
  return tables.map(lists.concat(cli.commands, script.bundled()), function(name)
    local spec = name:find "%.lua$" and spec_of_script(name) or cli.module(name).spec
    return { name = name, spec = spec, flags = flags.of(spec) }
  end)
end
