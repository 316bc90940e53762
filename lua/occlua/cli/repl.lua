-- The prompt.
local host = require "occlua.native.host"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local script = require "occlua.cli.script"
local terminal = require "occlua.native.terminal"

---@return fun(prompt: string): string|false|nil read gives false after Ctrl-C, and nil at the end
local function line_reader()
  local editor = terminal.width(0) and terminal.editor()
  return function(prompt)
    if editor then
      return editor:read(prompt)
    end
    io.stdout:write(prompt):flush()
    return io.stdin:read "L"
  end
end

---Reads lines until they are an expression or a whole statement.
---@param read fun(prompt: string): string|false|nil
---@return function|false|nil chunk false if there is nothing to run
---@return string? problem
local function read_chunk(read)
  local code = ""
  while true do
    local line = read(code == "" and "> " or ">> ")
    if not line then
      io.stdout:write "\n"
      return line
    end
    code = code .. line
    local chunk, wrong = load("return " .. code, "=stdin", "t")
    if not chunk then
      chunk, wrong = load(code, "=stdin", "t")
    end
    if chunk or not (wrong or ""):find "<eof>$" then
      return chunk or false, wrong
    end
  end
end

---@param value any
---@param depth integer
---@return string text with the fields of a plain table, as most results are
local function show(value, depth)
  if type(value) ~= "table" or getmetatable(value) or depth > 2 then
    return depth > 0 and type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local fields = {}
  local is_list = lists.is_list(value)
  for i, key in ipairs(maps.keys(value)) do
    fields[i] = i > 50 and "..." or (is_list and "" or tostring(key) .. " = ") .. show(value[key], depth + 1)
    if i > 50 then
      break
    end
  end
  return #fields == 0 and "{}" or "{ " .. table.concat(fields, ", ") .. " }"
end

---@param chunk function
local function run_and_print(chunk)
  local results = table.pack(chunk())
  for i = 1, results.n do
    io.stdout:write(show(results[i], 0), i < results.n and "\t" or "\n")
  end
end

return function()
  local occ, read = require "occlua", line_reader()
  _G.occ = rawget(_G, "occ") or occ
  print(("occlua %s (%s). The API is in occ, and Ctrl-D leaves."):format(occ.version, _VERSION))
  while true do
    local chunk, wrong = read_chunk(read)
    if chunk == nil then
      return
    elseif chunk then
      wrong = select(2, host.protect(script.describe_error, run_and_print, chunk))
    end
    if wrong then
      io.stdout:flush()
      io.stderr:write(wrong, "\n")
    end
  end
end
