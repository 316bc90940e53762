-- All that an occupancy calculator shows in the terminal. Each function takes a launch that has been checked, and that
-- holds what its kernel supplies.
return {
  describe = require("occlua.report.calculator.summary").describe,
  graphs = require("occlua.report.calculator.graphs").of,
  advice = require("occlua.report.calculator.advice").describe,
}
