-- Headless Chromium, driven through WebDriver. Its driver listens on loopback only, and it can resolve no host.
local dkjson = require "dkjson"
local h = require "support.helpers"

local browser = { TAB = "\u{e004}", ENTER = "\u{e007}", UP = "\u{e013}", RIGHT = "\u{e014}" }

local Browser = {}
Browser.__index = Browser

local EMPTY = setmetatable({}, { __jsontype = "object" })
local FLAGS = {
  "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
  "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND", "--hide-scrollbars",
}

browser.available = h.installed "chromium" and h.installed "chromedriver" and h.installed "curl"

-- `it`, for specs that need the browser.
function browser.only(it, pending)
  return h.only_if(browser.available, "needs chromium, chromium-driver and curl", it, pending)
end

function Browser:call(method, path, body)
  local line = ("curl -sS --noproxy '*' --max-time 300 -X %s %s"):format(method, h.quote(self.address .. path))
  if method == "POST" then
    line = line .. " -H 'Content-Type: application/json' --data-binary @" .. h.quote(h.write(self.folder .. "/body", dkjson.encode(body or EMPTY)))
  end
  local value = dkjson.decode((h.output(line, self.folder))).value
  if type(value) == "table" and value.error and value.stacktrace then
    error(value.message, 3)
  end
  return value
end

function browser.start()
  local self = setmetatable({ folder = h.folder() }, Browser)
  self.driver = assert(io.popen "echo $$; exec chromedriver --port=0")
  self.pid = self.driver:read "l"
  repeat
    local port = assert(self.driver:read "l", "chromedriver didn't start"):match "successfully on port (%d+)"
    self.address = port and "http://127.0.0.1:" .. port
  until port
  local flags = { table.unpack(FLAGS) }
  flags[#flags + 1] = h.output "id -u" == "0\n" and "--no-sandbox" or nil
  local started, session = pcall(self.call, self, "POST", "/session", { capabilities = { alwaysMatch = {
    timeouts = { script = 280000 },
    ["goog:loggingPrefs"] = { browser = "ALL", performance = "ALL" },
    ["goog:chromeOptions"] = { args = flags, prefs = { ["download.default_directory"] = self.folder } },
  } } })
  if not started then
    self:stop_driver()
    error(session, 0)
  end
  self.address = self.address .. "/session/" .. session.sessionId
  return self
end

function Browser:stop_driver()
  os.execute("kill " .. self.pid)
  self.driver:close()
end

function Browser:stop()
  pcall(self.call, self, "DELETE", "")
  self:stop_driver()
end

function Browser:devtools(command, parameters)
  return self:call("POST", "/goog/cdp/execute", { cmd = command, params = parameters })
end

-- Loads a file afresh. `screen` may have a width, a height and `dark`.
function Browser:open(path, screen)
  screen = screen or {}
  self.unreported = self.path and self:complaints()
  self:call("POST", "/url", { url = "about:blank" })
  self:devtools("Emulation.setDeviceMetricsOverride",
    { width = screen.width or 1200, height = screen.height or 900, deviceScaleFactor = 1, mobile = false })
  self:devtools("Emulation.setEmulatedMedia", { features = { { name = "prefers-color-scheme", value = screen.dark and "dark" or "light" } } })
  self.path = path:match "^[^#]*"
  self:call("POST", "/url", { url = "file://" .. path })
end

-- The result of a function body, which sees the further arguments as `arguments`.
function Browser:run(script, ...)
  return self:call("POST", "/execute/sync", { script = script, args = { ... } })
end

function Browser:element(selector)
  return "/element/" .. select(2, next(self:call("POST", "/element", { using = "css selector", value = selector })))
end

-- What a reader sees there, which is nothing where it is hidden.
function Browser:text(selector)
  return self:call("GET", self:element(selector) .. "/text")
end

function Browser:texts(selector)
  return self:run("return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)
end

function Browser:value(selector)
  return self:call("GET", self:element(selector) .. "/property/value")
end

function Browser:click(selector)
  self:call("POST", self:element(selector) .. "/click")
end

-- Clicks so many pixels right of and below the middle of an element.
function Browser:click_at(selector, x, y)
  local origin = self:run("const found = document.querySelector(arguments[0]); found.scrollIntoView({ block: 'center' }); return found", selector)
  self:call("POST", "/actions", { actions = { { type = "pointer", id = "mouse", actions = {
    { type = "pointerMove", origin = origin, x = x, y = y }, { type = "pointerDown", button = 0 }, { type = "pointerUp", button = 0 },
  } } } })
end

-- Replaces a field's text, a key at a time.
function Browser:type(selector, words)
  self:call("POST", self:element(selector) .. "/value", { text = "\u{e009}a\u{e000}\u{e003}" .. words })
end

-- Inserts text all at once.
function Browser:paste(selector, words)
  self:type(selector, "")
  self:devtools("Input.insertText", { text = words })
end

-- Presses keys wherever the focus is.
function Browser:press(keys)
  local actions = {}
  for key in keys:gmatch(utf8.charpattern) do
    table.move({ { type = "keyDown", value = key }, { type = "keyUp", value = key } }, 1, 2, #actions + 1, actions)
  end
  self:call("POST", "/actions", { actions = { { type = "key", id = "keys", actions = actions } } })
end

-- The text of a download, once it is there.
function Browser:downloaded(name)
  local path = h.quote(self.folder .. "/" .. name)
  return (h.output(("for _ in $(seq 200); do [ -s %s ] && break; sleep 0.05; done; cat %s && rm %s"):format(path, path, path)))
end

-- Since the last call: all that the console showed, and every request for anything but the page itself.
function Browser:complaints()
  local found = self.unreported or {}
  self.unreported = nil
  for _, entry in ipairs(self:call("POST", "/se/log", { type = "browser" })) do
    found[#found + 1] = entry.message
  end
  for _, entry in ipairs(self:call("POST", "/se/log", { type = "performance" })) do
    local url = entry.message:find('"Network.requestWillBeSent"', 1, true) and dkjson.decode(entry.message).message.params.request.url
    found[#found + 1] = url and not url:find "^data:" and url ~= "file://" .. tostring(self.path) and "a request for " .. url or nil
  end
  return found
end

-- How many pixels the page is wider than the screen.
function Browser:overflow()
  return self:run "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
end

function Browser:screenshot(path)
  h.output(("base64 -d %s >%s"):format(h.quote(h.file("shot", self:call("GET", "/screenshot"))), h.quote(path)))
end

return browser
