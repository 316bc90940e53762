-- A twin of `hungry` for refine_spec.lua. It is twice as fast with 40 registers. With the instructions that are in the
-- file `favourite` of the current folder, it takes the microseconds on that file's first line.
local twins = {}

function twins.hungry(launch)
  local file <close> = io.open("favourite", "rb")
  local microseconds, code = (file and file:read "a" or ""):match "^(%d+)\n(.*)"
  if code == launch.code then
    return tonumber(microseconds)
  end
  return launch.registers == 40 and 1000 or 2000
end

return twins
