-- busted's output: what failed or was skipped, and then the counts.
return function()
  local busted, handler = require "busted", require "busted.outputHandlers.base" ()

  busted.subscribe({ "exit" }, function()
    for _, skipped in ipairs(handler.pendings) do
      local reason = not skipped.name:find "%(needs .*%)$" and type(skipped.message) == "string" and skipped.message:match "needs .*"
      print("SKIPPED " .. skipped.name .. (reason and (" (%s)"):format(reason) or ""))
    end
    for _, list in ipairs { handler.failures, handler.errors } do
      for _, failed in ipairs(list) do
        print(("\nFAILED %s\n%s"):format(failed.name, tostring(failed.message)))
      end
    end
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, handler.failuresCount + handler.errorsCount,
      handler.pendingsCount))
    return nil, true
  end)
  return handler
end
