local h = require "support.helpers"

-- The kernel and the plan of docs/plans.md, which other examples use.
local function example_folder()
  local page = h.read(h.root .. "/docs/plans.md")
  return h.folder { ["saxpy.cu"] = page:match "```cuda\n(.-)```", ["saxpy.lua"] = page:match "```lua\n(.-)```" }
end

describe("the Lua examples in", function()
  local on_gpu = h.on_gpu(it, pending)
  for _, page in ipairs { "README.md", "docs/predict.md", "docs/devices.md", "docs/running.md", "docs/plans.md", "docs/scripts.md" } do
    local number = 0
    for code in h.read(h.root .. "/" .. page):gmatch "```lua\n(.-)```" do
      number = number + 1;
      (code:find "^%-%- needs a GPU" and on_gpu or it)(("%s run: number %d"):format(page, number), function()
        local folder = example_folder()
        h.write(folder .. "/example.lua", code)
        local ran = h.shell("occlua example.lua", folder)
        assert.equal(0, ran.status, ran.err)
        assert.equal(code:find "\nreturn" == nil, ran.out ~= "")
      end)
    end
  end
end)
