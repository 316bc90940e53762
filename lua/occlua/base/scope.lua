-- Work that has to be done when a block ends, even by an error.
local scope = {}

---A value for a `<close>` variable.
---@param clean_up fun(guard: table, raised: any) `raised` is the error that ends the block, if one does
---@return table
function scope.on_close(clean_up) return setmetatable({}, { __close = clean_up }) end

return scope
