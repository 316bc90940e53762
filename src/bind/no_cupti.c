/* Takes the place of profile.c in a build without CUPTI's headers. */
#include "bind/bind.h"

static int refuse(lua_State *L) {
  return push_problem(L, "occlua was built without CUPTI's headers, which 'make demo' fetches");
}

int open_profile(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", refuse}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
