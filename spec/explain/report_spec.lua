local browser = require "support.browser"
local h = require "support.helpers"
local support = require "explain.support"

local explaining = support.only_with_tools(it, pending)
local in_browser = browser.only(explaining, pending)

local LINE = "*y *= 0.3; // <script>alert(1)</script> & more"

local function run(flags)
  local folder = h.folder { ["k.cu"] = "__global__ void k(float *y) {\n" .. LINE .. "\n}\n__global__ void clean() {}" }
  return h.output("occlua explain k.cu --arch sm_90 " .. flags, folder), folder
end

describe("occlua explain", function()
  explaining("shows a finding as a compiler would, and says which kernel is clean", function()
    h.has(run "", "k.cu:2: double: 3 instructions\n    2 | " .. LINE .. "\n", "0.3 is a double", "clean (sm_90): no findings")
  end)

  explaining("prints a kernel's ten costliest findings and counts the rest, which the rows have", function()
    local source = "__global__ void k(volatile float *y) {\n" .. ("*y = *y * 0.3;\n"):rep(13) .. "}"
    local command = "occlua explain --arch sm_90 " .. h.file("k.cu", source)
    local out = h.output(command)
    assert.equal(10, select(2, out:gsub(": double: ", "")))
    h.has(out, "The 10 costliest of 13 findings")
    assert.equal(13, #h.json(command .. " --format json"))
  end)

  explaining("gives the rows as CSV and Markdown", function()
    h.has(run "--format csv", "finding,file,line,amount,loop_depth,advice,kernel,arch\ndouble,k.cu,2,3,0,")
    h.has(run "--format md", "| double | k.cu | 2 | 3 | 0 |")
  end)

  explaining("gives a clean kernel no rows", function()
    assert.same({}, require("dkjson").decode((run "--kernel clean --format json")))
  end)

  in_browser("writes a page with the advice under its line, and the source as text", function()
    local _, folder = run "--html page.html"
    local chromium = browser.start()
    finally(function() chromium:stop() end)
    chromium:open(folder .. "/page.html")
    assert.equal(LINE, chromium:text ".line.marked code")
    h.has(chromium:text ".line.marked + .finding", "Write 0.3f")
    h.has(chromium:text ".ranking a", "k.cu:2")
  end)
end)
