-- occlua's own store, as a file that occ.load reads. store/ does the work. It is required inside the functions, so
-- that `occlua --help`, which needs only the description, starts quickly.

---@class occlua.StoreFormat: occlua.TunerFormat
local format = { description = "a store", rank = 1 }

---@param path string
---@return boolean
function format.claims(path) return require("occlua.store").is_store(path) end

---@param path string
---@param settings occlua.LoadOptions
---@return occlua.Table
---@return occlua.Tuning
function format.open(path, settings) return require("occlua.store.read").table(path, settings.all) end

return format
