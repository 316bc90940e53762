-- The command lines of the subcommands and of the bundled scripts.
local cli = require "occlua.cli"
local flags = require "occlua.command.flags"
local lists = require "occlua.base.lists"
local occ = require "occlua"
local script = require "occlua.cli.script"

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

---@param name string
---@param spec occlua.Command
---@return occlua.DescribedCommand
local function describe(name, spec) return { name = name, spec = spec, flags = flags.of(spec) } end

---@return occlua.DescribedCommand[]
return function()
  local subcommands = lists.map(cli.commands, function(name) return describe(name, cli.module(name).spec) end)
  local scripts = lists.map(script.bundled(), function(name) return describe(name, spec_of_script(name)) end)
  return lists.concat(subcommands, scripts)
end
