-- One input of occ.inspect, as its readers see it. It is read only when one of them asks, as a binary may be too large
-- for that, and at most once, as it may be a pipe.
local files = require "occlua.base.files"

local LARGEST_READ = 1 << 30

---@class occlua.Input
---@field path string "-" is standard input
---@field file file*? open, where the input is an ordinary file
---@field package cached_bytes string?
---@field package cached_text string?
local Input = {}
Input.__index = Input

---@param path string
---@return occlua.Input input for a `<close>` variable
function Input.open(path)
  local input = setmetatable({ path = path }, Input)
  if files.kind(path) == "file" then
    input.file = io.open(path, "rb") -- if this fails, `bytes` says why
  end
  return input
end

function Input:__close()
  if self.file then
    self.file:close()
  end
end

---@return string bytes all of the input
function Input:bytes()
  if not self.cached_bytes then
    self.cached_bytes = files.read(self.path, LARGEST_READ)
  end
  return self.cached_bytes
end

---PowerShell appends UTF-16 to a log of any encoding. Records are ASCII, so there it is enough to drop the zeros.
---@param bytes string
---@param path string for messages
---@return string utf8
local function decode(bytes, path)
  local has_both_encodings = bytes:find("p\0t\0x\0a\0s\0", 1, true) and bytes:find("ptxas", 1, true)
  if has_both_encodings then
    bytes = bytes:gsub("\0", ""):gsub("^\xff\xfe", "")
  end
  return files.decode(bytes, path)
end

---@return string text all of the input, as UTF-8
function Input:text()
  if not self.cached_text then
    self.cached_text = decode(self:bytes(), self.path)
  end
  return self.cached_text
end

return Input
