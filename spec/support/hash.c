/* The hash of a capture's memory, for the stand-in GPU. */
#include <lauxlib.h>
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static int hash(lua_State *L) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 1, &size);
  char digits[17];
  (void)snprintf(digits, sizeof digits, "%016lx", XXH3_64bits(bytes, size));
  lua_pushstring(L, digits);
  return 1;
}

int luaopen_hash(lua_State *L) {
  lua_pushcfunction(L, hash);
  return 1;
}
