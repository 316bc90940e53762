local dkjson = require "dkjson"
local h = require "support.helpers"
local occ = require "occlua"

local CACHE = [[{"device_name": "A100", "kernel_name": "k", "problem_size": 8, "tune_params_keys": ["y", "x"],
"tune_params": {"y": [1], "x": [1, 2, 3, 4, 5]}, "cache": {
"1,1": {"y": 1, "x": 1, "time": 0.25, "times": [0.25], "compile_time": 20.5, "GFLOP/s": NaN},
"1,2": {"y": 1, "x": 2, "time": "CompilationFailedConfig"},
"1,3": {"y": 1, "x": 3, "__error__": "RuntimeFailedConfig"},
"1,4": {"y": 1, "x": 4, "time": "InvalidConfig"},
"1,5": {"y": 1, "x": 5, "time": 2},
]]
local T4 = [[{"schema_version": "1.0.0", "metadata": {"timeunit": "miliseconds"}, "results": [
{"configuration": {"x": 1}, "times": {"compilation": 3}, "invalidity": "correct", "correctness": 1,
 "measurements": [{"name": "time", "value": 0.5, "unit": ""}]},
{"configuration": {"x": 2}, "times": {}, "invalidity": "compile", "correctness": 0, "measurements": [{"name": "time", "value": "Failed"}]},
{"configuration": {"x": 3}, "times": {}, "invalidity": "constraints", "correctness": 0},
{"configuration": {"x": 4}, "times": {}, "invalidity": "timeout", "correctness": 0}]}]]

describe("other tuners' files", function()
  it("are read as Kernel Tuner leaves them when it is interrupted", function()
    local t = occ.load(h.file("cache.json", CACHE))
    assert.same(
      { { 1, 2, 3, 5 }, { "ok", "compile_error", "unlaunchable", "ok" }, { 250, nil, nil, 2000 } },
      { t:column "x", t:column "status", t:column "time_us" }
    )
  end)

  it("are read and replayed in the T4 format, zipped or not", function()
    local folder = h.folder { ["t4.json"] = T4 }
    h.output("gzip -k t4.json", folder)
    local t = occ.tune { replay = folder .. "/t4.json.gz" }
    assert.same({ { "ok", "compile_error", "timed_out" }, { 500 } }, { t:column "status", t:column "time_us" })
    h.refuses("result 1 has no configuration", occ.load, h.file("t4.json", '{"results": [3]}'))
  end)

  it("are read with numbers that were saved as text", function()
    local t = occ.load(h.file("t4.json", [[{ "results": [{ "configuration": { "x": 1 }, "invalidity": "correct",
      "measurements": [{ "name": "time", "value": "0.25", "unit": "ms" }] }] }]]))
    assert.equal(250, t[1].time_us)
  end)

  it("are written from a store, with what their formats require, and come back alike", function()
    local folder = h.folder { ["cache.json"] = CACHE, ["plan.lua"] = 'return { replay = "cache.json" }' }
    h.output("occlua tune plan.lua --store s.db && occlua results s.db --t4 a.json --kernel-tuner b.json", folder)
    local result, cache = dkjson.decode(h.read(folder .. "/a.json")).results[1], dkjson.decode(h.read(folder .. "/b.json"))
    assert.same(
      { { x = 1, y = 1 }, { runtimes = { 0.25 } }, "correct", 1 },
      { result.configuration, result.times, result.invalidity, result.correctness }
    )
    assert.same({ "A100", { "x", "y" }, 2 }, { cache.device_name, cache.tune_params_keys, cache.cache["5,1"].time })
    for _, name in ipairs { "/a.json", "/b.json" } do
      local function facts(path) return occ.load(path):select("x", "y", "status", "time_us"):format "csv" end
      assert.equal(facts(folder .. "/cache.json"), facts(folder .. name))
    end
  end)
end)
