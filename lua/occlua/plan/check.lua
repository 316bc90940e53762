-- A plan's `check`, resolved for one configuration: which buffers to compare, and with what.
local jobs = require "occlua.plan.job"
local lists = require "occlua.base.lists"
local maps = require "occlua.base.maps"
local options = require "occlua.base.options"
local plans = require "occlua.plan"
local problem = require "occlua.base.problem"
local recipes = require "occlua.data.recipes"
local space = require "occlua.plan.space"
local tables = require "occlua.base.tables"
local values = require "occlua.base.values"

local checks = {}

---@class occlua.Comparison
---@field outputs { buffer: integer, label: string }[]
---@field sources any[] for each output, a buffer of the reference, or a recipe
---@field reference occlua.Job?
---@field shared boolean? whether every configuration has this same reference
---@field tolerance occlua.Tolerance

local CHECKS = {
  reference = values.table,
  expected = values.or_function(values.table),
  outputs = values.any,
  rtol = values.amount,
  atol = values.amount,
  peak_rtol = values.amount,
}

---The keys of a reference that aren't parameters.
checks.OWN = { "file", "source", "kernel", "defines", "launch", "args", "symbols", "steps", "flags", "include" }

---@param origin occlua.Origin
---@param output any an argument's position, or a recipe
---@return integer buffer
local function buffer_of(origin, output)
  return origin.positions[output]
    or origin.collection.places[output]
    or problem.raise(
      "check: %s is no buffer of the launch; give the position of one (%s) or its recipe",
      values.show(output),
      table.concat(maps.keys(origin.positions), ", ")
    ) --[[@as integer]]
end

---@param origin occlua.Origin
---@param buffer integer
---@return integer? position
local function position_of(origin, buffer)
  return lists.filter(maps.keys(origin.positions), function(at) return origin.positions[at] == buffer end)[1]
end

---@param origin occlua.Origin
---@param listed any[]?
---@return { buffer: integer, label: string }[]
local function outputs_of(origin, listed)
  local outputs = {}
  for i = 1, #(listed or origin.collection.buffers) do
    local buffer = listed and buffer_of(origin, listed[i]) or i
    local position = position_of(origin, buffer)
    outputs[i] = { buffer = buffer, label = position and "argument " .. position or "buffer " .. buffer }
  end
  return #outputs > 0 and outputs or problem.raise "check: there is no buffer to compare"
end

---@param origin occlua.Origin
---@param listed any[]?
---@param expected table recipes by position or by recipe, or in the order of `outputs`
---@return table[] outputs
---@return any[] sources
local function expectations(origin, listed, expected)
  expected = recipes.is_recipe(expected) and { expected } or expected
  local in_order = listed and lists.is_list(expected) and #expected == #listed
  local keys = in_order and listed or maps.keys(expected)
  if
    not in_order
    and lists.is_list(expected)
    and #tables.map(keys, function(key) return origin.positions[key] end) < #keys
  then
    -- One for each buffer, in order.
    keys, in_order = table.move(maps.keys(origin.positions), 1, #expected, 1, {}), true
  end
  local outputs, sources = outputs_of(origin, keys), {}
  for i, key in ipairs(keys) do
    local recipe = expected[in_order and i or key]
    if not recipes.is_recipe(recipe) then
      problem.raise(
        "check: expected: %s needs a recipe, such as occ.data(type, list), not %s",
        outputs[i].label,
        values.show(recipe)
      )
    end
    local seed = origin.collection.seeds[recipe]
    if recipe.make == "random" and not (recipe.seed or seed) then
      problem.raise "check: expected: a random recipe needs a seed, unless the launch uses it too"
    end
    sources[i] = maps.merge({ seed = seed }, recipe)
  end
  return outputs, sources
end

---The reference's buffer for an output: the same recipe, or else the one in the same place.
---@param origin occlua.Origin
---@param theirs occlua.Origin
---@param buffer integer
---@return integer?
local function counterpart(origin, theirs, buffer)
  for recipe, place in pairs(origin.collection.places) do
    if place == buffer and theirs.collection.places[recipe] then
      return theirs.collection.places[recipe]
    end
  end
  local position = position_of(origin, buffer)
  return position and theirs.positions[position] or not position and buffer or nil
end

---@param comparison occlua.Comparison
---@param job occlua.Job
local function check_alike(comparison, job)
  for i, output in ipairs(comparison.outputs) do
    local own, source = job.buffers[output.buffer], comparison.sources[i]
    local other = comparison.reference and comparison.reference.buffers[source] or source
    if type(other) ~= "table" or other.type ~= own.type or other.count ~= own.count then
      problem.raise(
        "check: %s holds %d %s, but what it is compared with %s; name the buffers to compare in outputs",
        output.label,
        own.count,
        own.type,
        type(other) == "table" and ("holds %d %s"):format(other.count, other.type) or "is missing"
      )
    end
  end
end

---@param plan occlua.Plan with a reference
---@return occlua.Plan the one that its reference runs
function checks.plan_of(plan)
  local own = maps.pick(plan.check.reference, checks.OWN)
  local theirs = maps.merge(plan, own)
  if type(own.launch) == "table" then -- as a function, it has the last word over a row's `block` or `grid`
    theirs.launch = function() return own.launch end
  end
  theirs.steps = own.steps or not own.kernel and plan.steps or nil
  theirs.file, theirs.source =
    own.file or not own.source and plan.file or nil, own.source or not own.file and plan.source or nil
  theirs.check, theirs.finish, theirs.objective = nil, nil, nil
  return plans.open(theirs)
end

---@param plan occlua.Plan
---@param arch string
---@return (fun(p: occlua.Parameters, job: occlua.Job, origin: occlua.Origin): occlua.Comparison)? nil unless it
--- compares
function checks.resolver(plan, arch)
  if type(plan.check) ~= "table" then
    return nil
  end
  local check = options.read("check", CHECKS, plan.check)
  if (check.reference == nil) == (check.expected == nil) then
    problem.raise "check: give either a reference or what is expected"
  end
  local own, fixed = maps.pick(check.reference or {}, checks.OWN), {}
  for name, value in pairs(check.reference or {}) do
    if own[name] == nil then
      space.check_name(plan.over or {}, check.reference, name, "check: reference: ")
      fixed[name] = options.value("check: reference: " .. tostring(name), space.check_for(name), value)
    end
  end
  local resolve = check.reference and jobs.resolver(checks.plan_of(plan), arch)

  return function(p, job, origin)
    local listed = jobs.evaluate(check.outputs, p)
    listed = listed and (lists.is_list(listed) and not getmetatable(listed) and listed or { listed })
    local comparison = { tolerance = maps.pick(check, { "rtol", "atol", "peak_rtol" }) }
    if resolve then
      -- What the reference leaves out, such as a problem's size, follows the row.
      local inherited = maps.merge(p, { max_registers = 0, min_blocks = 0 })
      local reference, their_origin = resolve(maps.merge(inherited, fixed), origin.collection.seeds)
      comparison.reference, comparison.outputs, comparison.sources, comparison.shared =
        reference, outputs_of(origin, listed), {}, true
      for name, list in pairs(plan.over or {}) do
        local follows = #list > 1 and fixed[name] == nil and name ~= "max_registers" and name ~= "min_blocks"
        comparison.shared = comparison.shared and not follows
      end
      for i, output in ipairs(comparison.outputs) do
        comparison.sources[i] = counterpart(origin, their_origin, output.buffer) or false
      end
    else
      local expected = options.value("check: expected", values.table, jobs.evaluate(check.expected, p))
      comparison.outputs, comparison.sources = expectations(origin, listed, expected)
    end
    check_alike(comparison, job)
    return comparison
  end
end

return checks
