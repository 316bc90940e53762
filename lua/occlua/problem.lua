-- Errors and warnings. An error is a plain string that starts at the user's own line.
local problem = {}

local USAGE, FAILURE = 2, 1
local LONGEST_LINE = 4000

---@type { raised: string, words: string, status: integer, kind: integer? }?
local latest
---@type table<string, true>
local said = {}

---@param frame debuginfo
---@return boolean
function problem.is_users(frame)
  return frame.what ~= "C" and frame.source:sub(1, 8) ~= "@occlua:"
end

---The innermost running function that the user wrote.
---@return debuginfo?
function problem.user_frame()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame or problem.is_users(frame) then
      return frame
    end
  end
end

---@param words string
---@return string words without the middle of a line that quotes a huge input
local function shortened(words)
  return (words:gsub("[^\n]+", function(line)
    return #line > LONGEST_LINE and line:sub(1, LONGEST_LINE // 2) .. " ... " .. line:sub(-LONGEST_LINE // 4) or nil
  end))
end

---@param status integer
---@param words string
---@return string raised with the user's line in front
local function worded(status, words)
  local frame = problem.user_frame()
  words = shortened(words)
  local raised = frame and ("%s:%d: %s"):format(frame.short_src, frame.currentline, words) or words
  -- A mistake in a script is the script's failure, not a wrong command line.
  latest = { raised = raised, words = words, status = frame and FAILURE or status, kind = status }
  return raised
end

---Raises an error about wrong usage or unreadable input.
---@param format string
---@param ... any
---@return any never
function problem.raise(format, ...)
  error(worded(USAGE, format:format(...)), 0)
end

---Raises an error about work that was rightly asked for, and failed.
---@param format string
---@param ... any
---@return any never
function problem.fail(format, ...)
  error(worded(FAILURE, format:format(...)), 0)
end

---Raises an error about the command line, which is no mistake of the script that reads it.
---@param format string
---@param ... any
---@return any never
function problem.usage(format, ...)
  local words = format:format(...)
  latest = { raised = words, words = words, status = USAGE }
  error(words, 0)
end

---Raises an error again that ended a coroutine, where the user's line was out of sight.
---@param raised any
function problem.rethrow(raised)
  if latest and latest.kind and latest.raised == raised and latest.words == raised then
    raised = worded(latest.kind, raised)
  end
  error(raised, 0)
end

---@param raised any a caught error
---@return integer? status the exit status, if the error came from this module
function problem.status(raised)
  return latest and latest.raised == raised and latest.status or nil
end

---@param ok boolean
---@param ... any
---@return any ...
local function settle(ok, ...)
  if ok then
    return ...
  elseif latest and latest.raised == ... then
    return nil, latest.words
  end
  error((...), 0)
end

---Calls `f`. An error from this module becomes nil and its words, and any other passes through.
---@param f function
---@param ... any
---@return any ...
function problem.try(f, ...)
  return settle(pcall(f, ...))
end

---Calls `f`, and puts `place` before the words of an error from this module.
---@generic T
---@param place string
---@param f fun(...): T
---@param ... any
---@return T
function problem.within(place, f, ...)
  local result, words = problem.try(f, ...)
  if result == nil and words then
    error(worded(latest and latest.kind or USAGE, place .. ": " .. words), 0)
  end
  return result
end

---Prints a line on standard error, once in a run.
---@param format string
---@param ... any
function problem.note(format, ...)
  local words = shortened(format:format(...))
  if not said[words] then
    said[words] = true
    io.stdout:flush()
    io.stderr:write("occlua: ", words, "\n")
  end
end

---@param format string
---@param ... any
function problem.warn(format, ...)
  problem.note("warning: " .. format, ...)
end

return problem
