/* Fuzzes the reader of captures, by capture.lua. */
#include "bind/bind.h"
#include "lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static lua_State *L;
  if (!L) {
    L = new_state();
    bind_install(L);
    require_ok(L, luaL_dofile(L, "spec/fuzz/capture.lua"));
  }
  lua_pushvalue(L, -1);
  call_with(L, data, size);
  return 0;
}
