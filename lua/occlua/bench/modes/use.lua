-- The mode `use`: runs a benchmark once, untimed, for its result or its images.
local cases = require "occlua.bench.cases"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local pack = require "occlua.base.pack"
local png = require "occlua.bench.png"
local rows = require "occlua.bench.rows"

local use = {}

---Runs the cases with a `finish` that keeps the image which each has drawn.
---@param context occlua.BenchContext
---@param all occlua.Parameters[]
---@return occlua.BenchRow[]
---@return table<string, string> pixels by packed case; one that didn't run has none
local function run_keeping_pixels(context, all)
  local pixels = {}
  local function finish(out, p) pixels[pack.encode(p)] = out[1]:bytes() end
  local plan = maps.merge(context.plan, { finish = finish })
  return rows.check(maps.merge(context, { plan = plan }), all), pixels
end

---Cases that differ only in the entry's `frames` parameter become the frames of one image.
---@param entry occlua.Benchmark
---@param all occlua.Parameters[]
---@param pixels table<string, string> by packed case
---@return occlua.Image[]
local function encode_images(entry, all, pixels)
  local function pixels_of(p) return pixels[pack.encode(p)] end
  local function scene_of(p) return pack.encode(maps.without(p, { entry.frames })) end

  local cases_by_scene, scenes = lists.group_by(lists.filter(all, pixels_of), scene_of)
  local images = {}
  for i, scene in ipairs(scenes) do
    local name = entry.name .. ".png"
    if #scenes > 1 then
      name = ("%s-%d.png"):format(entry.name, i)
    end
    ---@type occlua.Parameters[]
    local frames = cases_by_scene[scene]
    images[i] = { name = name, png = png.encode(lists.map(frames, pixels_of), frames[1].width) }
  end
  return images
end

---@param context occlua.BenchContext
---@param outcome occlua.BenchOutcome
---@return occlua.BenchRow[]
function use.run(context, outcome)
  local all = cases.with_launches(context, cases.variants(context, context.entry.use))
  if not context.entry.is_image then
    return rows.check(context, all)
  end
  local checked, pixels = run_keeping_pixels(context, all)
  outcome.images = encode_images(context.entry, all, pixels)
  for _, image in ipairs(outcome.images) do
    outcome.files[image.name] = image.png
  end
  return checked
end

return use
