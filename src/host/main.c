/* Makes the Lua state, and hands the command line to occlua.cli. */
#include "bind/bind.h"
#include "host/interrupt.h"

#include <errno.h>
#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

_Static_assert(LUA_VERSION_NUM == 504, "occlua needs Lua 5.4");

enum { STATUS_FAILED = 1, STATUS_SIGNAL = 128, STATUS_PIPE_CLOSED = STATUS_SIGNAL + SIGPIPE };

static int run(lua_State *L) {
  char **argv = lua_touserdata(L, 1);
  luaL_checkversion(L);
  lua_gc(L, LUA_GCSTOP); /* occlua.cli restarts it for all that may run long */
  luaL_openlibs(L);
  bind_install(L);
  interrupt_install(L);

  lua_getglobal(L, "require");
  lua_pushliteral(L, "occlua.cli");
  lua_call(L, 1, 1);
  lua_getfield(L, -1, "main");
  lua_newtable(L);
  for (int i = 0; argv[i]; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i);
  }
  lua_call(L, 1, 2);
  return 2;
}

static int exit_status(lua_State *L, int outcome) {
  if (interrupt_pending() == SIGPIPE)
    return STATUS_PIPE_CLOSED;
  if (interrupt_pending()) {
    (void)fputs("occlua: interrupted\n", stderr);
    return STATUS_SIGNAL + interrupt_pending();
  }
  if (outcome == LUA_OK)
    return (int)lua_tointeger(L, -2);
  (void)fprintf(stderr, "occlua: %s\n",
                lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "unknown error");
  return STATUS_FAILED;
}

int main(int argc, char **argv) {
  (void)argc;
  static lua_State *L; /* where a leak checker sees it, if it is left open */
  if (!(L = luaL_newstate())) {
    (void)fputs("occlua: out of memory\n", stderr);
    return STATUS_FAILED;
  }
  lua_pushcfunction(L, run);
  lua_pushlightuserdata(L, argv);
  int outcome = lua_pcall(L, 1, 2, 0), status = exit_status(L, outcome);
  interrupt_remove();
  if (outcome != LUA_OK || !lua_toboolean(L, -1))
    lua_close(L);
  errno = 0;
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0) {
    if (interrupt_pipe_closed())
      return STATUS_PIPE_CLOSED; /* in silence, as other programs do before `head` */
    (void)fprintf(stderr, "occlua: can't write the output: %s\n",
                  errno ? strerror(errno) : "part of it was refused; is the disk full?");
    return STATUS_FAILED;
  }
  return status;
}
