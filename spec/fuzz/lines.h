/* For fuzzing Lua: a hook tells libFuzzer which of its lines ran. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNTERS = 4096 };

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];

static void count_line(lua_State *L, lua_Debug *event) {
  static int previous;
  (void)L;
  counters[(previous * 131 + event->currentline) % COUNTERS]++;
  previous = event->currentline;
}

static void require_ok(lua_State *L, int status) {
  if (status != LUA_OK) {
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    abort();
  }
}

static lua_State *new_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  lua_sethook(L, count_line, LUA_MASKLINE, 0);
  return L;
}

/* Calls the function on top of the stack, which mustn't raise an error. */
static void call_with(lua_State *L, const uint8_t *data, size_t size) {
  lua_pushlstring(L, (const char *)data, size);
  require_ok(L, lua_pcall(L, 1, 0, 0));
}
