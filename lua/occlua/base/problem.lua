-- Errors and warnings. An error is a plain string that starts at the user's own line, because scripts catch and print
-- it. What else is known of it (its exit status, and a name for code to test) is kept here, under that string.
local problem = {}

local USAGE, FAILURE = 2, 1
local LONGEST_LINE, MOST_REMEMBERED = 4000, 64

---@class occlua.Problem
---@field words string without the user's line
---@field status integer the exit status where a command, and not a script, caused it
---@field name string? such as "cudaErrorMemoryAllocation"
---@field is_placed boolean? the user's line stands before the words
---@field has_no_place boolean? it is about the command line, so no line of a script is at fault

---Errors by their text. More than the latest is kept, as clean-up code may raise and catch others meanwhile.
---@type table<string, occlua.Problem>
local recent = {}
---@type string[] their texts, the oldest first
local recent_texts = {}
---@type table<string, true>
local printed = {}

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
    if #line > LONGEST_LINE then
      return line:sub(1, LONGEST_LINE // 2) .. " ... " .. line:sub(-LONGEST_LINE // 4)
    end
  end))
end

---@param record occlua.Problem
---@return any never
local function throw(record)
  record.words = shortened(record.words)
  local text = record.words
  local frame = problem.user_frame()
  if frame and not record.has_no_place then
    text = ("%s:%d: %s"):format(frame.short_src, frame.currentline, record.words)
    record.is_placed = true
  end
  if not recent[text] then
    table.insert(recent_texts, text)
  end
  recent[text] = record
  if #recent_texts > MOST_REMEMBERED then
    recent[table.remove(recent_texts, 1)] = nil
  end
  error(text, 0)
end

---Raises an error about wrong usage or unreadable input.
---@param format string
---@param ... any
---@return any never
function problem.raise(format, ...) throw { words = format:format(...), status = USAGE } end

---Raises an error about work that was rightly asked for, and failed.
---@param format string
---@param ... any
---@return any never
function problem.fail(format, ...) throw { words = format:format(...), status = FAILURE } end

---The same, with a name that `problem.try` gives back.
---@param name string?
---@param format string
---@param ... any
---@return any never
function problem.fail_as(name, format, ...) throw { words = format:format(...), status = FAILURE, name = name } end

---The same as `raise`, with such a name.
---@param name string
---@param format string
---@param ... any
function problem.raise_as(name, format, ...) throw { words = format:format(...), status = USAGE, name = name } end

---Raises an error about the command line, which is no mistake of the script that reads it.
---@param format string
---@param ... any
---@return any never
function problem.usage(format, ...) throw { words = format:format(...), status = USAGE, has_no_place = true } end

---Raises an error again that ended a coroutine, where the user's line was out of sight.
---@param raised any
function problem.rethrow(raised)
  local record = recent[raised]
  if record and not record.is_placed then
    throw { words = record.words, status = record.status, name = record.name, has_no_place = record.has_no_place }
  end
  error(raised, 0)
end

---@param raised any a caught error
---@return integer? status the exit status, if the error came from this module
function problem.status(raised)
  local record = recent[raised]
  if record and record.is_placed then -- a mistake in a script is the script's failure, not a wrong command line
    return FAILURE
  end
  return record and record.status
end

---@param ok boolean
---@param ... any what pcall gave
---@return any ...
local function settle(ok, ...)
  if ok then
    return ...
  end
  local raised = ...
  local record = recent[raised]
  if not record then
    error(raised, 0)
  end
  return nil, record.words, record.name
end

---Calls `f`. An error from this module becomes nil, its words and its name; any other passes through.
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
  local ok, result = pcall(f, ...)
  if ok then
    return result
  end
  local record = recent[result]
  if not record then
    error(result, 0)
  end
  return throw { words = place .. ": " .. record.words, status = record.status, name = record.name }
end

---Prints a line on standard error, once in a run.
---@param format string
---@param ... any
function problem.note(format, ...)
  local words = shortened(format:format(...))
  if not printed[words] then
    printed[words] = true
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
