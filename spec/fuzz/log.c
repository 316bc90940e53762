/* Fuzzes the reader of build logs. */
#include "lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static lua_State *L;
  if (!L) {
    L = new_state();
    require_ok(L, luaL_dofile(L, "lua/occlua/code/log.lua"));
  }
  lua_getfield(L, -1, "read");
  call_with(L, data, size);
  return 0;
}
