-- The benchmarks. A new one is its .cu file and its plan in kernels/, and an entry here; no other code names one or its
-- parameters. Each plan has the parameters `block` and `grid`. One called `variant` comes first in the names of rows.
local maps = require "occlua.base.maps"

---Lists of values by parameter stand for all their combinations that the plan allows. A parameter that is left out has
---the first value of the plan's list.
---@alias occlua.Variants table<string, any[]>

---@class occlua.Benchmark
---@field name string
---@field summary string
---@field plan string its file among the kernels
---@field use occlua.Variants? what the mode `use` runs
---@field benchmark occlua.Variants[] what `benchmark` times, and `test` checks at full size
---@field test occlua.Variants what `test` tries with every launch; small enough for one thread
---@field is_image boolean? its first argument is an image of bench/pixels.lua, which `use` saves
---@field frames string? the parameter that `use` animates
---@field blocks integer[]? the only block sizes that it has
---@field waves integer? of blocks in the default grid; several even out blocks that take different times
---@field tests_one_block (fun(p: occlua.Parameters): boolean)? whether `test` also tries a grid of 1; always if nil
---@field on_host (fun(p: occlua.Parameters): boolean)? whether its `finish` is part of the work
---@field free_text string[]? parameters that may be set to any word, and not only to one of the plan's
---@field unnamed string[]? parameters that a variant's name never shows
---@field named_if_changed string[]? those that it shows only where they differ from the plan's first value

local ALGORITHMS = { "direct", "transpose", "vectorize", "warp_transpose", "timesliced" }
local PI = { variant = { "shared", "tree", "host" }, type = { "f32", "f64" } }
local MANDELBROT =
  { variant = { "textbook", "tuned" }, type = { "f16", "f32", "f64" }, view = { "whole", "boundary" } }
local SMALL_IMAGE = { width = { 67 }, height = { 41 } }
local MEMORIES = { variant = { "global", "constant", "shared" } }

---@type occlua.Benchmark[]
return {
  {
    name = "pi-slices",
    summary = "an integral, added up on the host, in global memory or in shared memory",
    plan = "pi_slices.lua",
    use = { type = { "f64" } },
    benchmark = { PI },
    test = maps.merge(PI, { size = { 4099 } }),
    on_host = function(p) return p.variant == "host" end,
  },
  {
    name = "reduce",
    summary = "tree reductions finished by an atomic or a lock, and the sum of an array",
    plan = "reduce.lua",
    benchmark = {
      { variant = { "textbook", "tuned" } },
      { variant = { "index" }, type = { "i32", "i64" }, by = { "atomic", "lock" } },
    },
    test = {
      variant = { "ones", "index", "textbook", "tuned" },
      type = { "i32", "i64" },
      by = { "atomic", "lock" },
      op = { "sum", "max" },
      dims = { 1, 2 },
      size = { 100003 },
    },
    named_if_changed = { "op", "by", "dims" },
  },
  {
    name = "mandelbrot",
    summary = "the Mandelbrot set in fp16, fp32 and fp64",
    plan = "mandelbrot.lua",
    use = { width = { 1160 }, height = { 1040 }, limit = { 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120 } },
    benchmark = { MANDELBROT },
    test = maps.merge(MANDELBROT, SMALL_IMAGE, { limit = { 20, 120 } }),
    frames = "limit",
    is_image = true,
    waves = 8,
    free_text = { "view" },
  },
  {
    name = "block-load-store",
    summary = "CUB's BlockLoad and BlockStore in every algorithm",
    plan = "block_load_store.lua",
    benchmark = { { algorithm = ALGORITHMS, items = { 4, 11 } } },
    test = {
      algorithm = ALGORITHMS,
      items = { 1, 3, 4, 11 },
      type = { "char", "int", "long", "long2", "double2", "Mixed", "Large" },
      access = { "pointer", "cache_modified", "discarding" },
      tile = { "full", "guarded" },
      size = { 0 },
      together = { true },
    },
    blocks = { 15, 32, 72, 96, 128 },
    waves = 32,
    tests_one_block = function(p) return p.tile == "guarded" end,
    unnamed = { "together" },
    named_if_changed = { "access", "tile" },
  },
  {
    name = "rippling",
    summary = "an animated wave",
    plan = "rippling.lua",
    use = { width = { 640 }, height = { 480 }, frame = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 } },
    benchmark = { {} },
    test = maps.merge(SMALL_IMAGE, { frame = { 1, 8 } }),
    frames = "frame",
    is_image = true,
  },
  {
    name = "monte-carlo",
    summary = "pi from random darts, with cuRAND's device API",
    plan = "monte_carlo.lua",
    benchmark = { {} },
    test = { size = { 200001 } },
  },
  {
    name = "raytrace",
    summary = "spheres held in global, constant or shared memory",
    plan = "raytrace.lua",
    benchmark = { MEMORIES },
    test = maps.merge(MEMORIES, SMALL_IMAGE, { spheres = { 37 } }),
    is_image = true,
    waves = 4,
  },
}
