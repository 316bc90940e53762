-- Writes what is installed beside the program, from the program's own tables, so that none of it can drift.
-- Usage: occlua scripts/dev/generate/init.lua FOLDER
local completion = require "completion"
local files = require "occlua.base.files"
local manual = require "manual"

local commands = require "commands"()

files.make_folder(arg[1])
for name, text in pairs {
  ["occlua.1"] = manual.man_page(commands),
  ["commands.md"] = manual.markdown(commands),
  ["columns.md"] = require "columns"(),
  ["occlua.bash"] = completion.bash(commands),
  ["occlua.zsh"] = completion.zsh(commands),
  ["init.lua"] = require "definitions"(),
  ["devices.c"] = require "devices"(),
} do
  files.write(arg[1] .. "/" .. name, text)
end
