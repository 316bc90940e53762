#include "host/sandbox.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

enum { MOST_BYTES = 16 << 20, MOST_STEPS = 5000000, STEPS_PER_CHECK = 20, MOST_SECONDS = 2 };

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
  sandbox *box = context;
  size_t others = box->bytes_used - (block ? old_size : 0);
  if (new_size == 0) {
    free(block);
    box->bytes_used = others;
    return NULL;
  }
  void *moved = new_size <= MOST_BYTES - others ? realloc(block, new_size) : NULL;
  if (moved)
    box->bytes_used = others + new_size;
  return moved;
}

/* The clock is for steps that are slow, such as joining long strings. */
static void count_steps(lua_State *L, lua_Debug *event) {
  (void)event;
  void *context = NULL;
  lua_getallocf(L, &context);
  sandbox *box = context;
  box->steps_taken += STEPS_PER_CHECK;
  if (box->steps_taken > MOST_STEPS || clock() - box->started > MOST_SECONDS * CLOCKS_PER_SEC) {
    luaL_where(L, 0);
    luaL_error(L, "%sit runs past the step limit", lua_tostring(L, -1));
  }
}

/* A sparse table can claim a length of 2^62, which table.insert would shift in one step. */
static int guarded_insert(lua_State *L) {
  luaL_argcheck(L, lua_rawlen(L, 1) < MOST_STEPS, 1, "too long");
  return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

/* Pushes a table of the listed members of a standard library. */
static void push_allowed(lua_State *L, lua_CFunction open, const char *const *names) {
  lua_pushcfunction(L, open);
  lua_call(L, 0, 1);
  lua_newtable(L);
  for (; *names; names++) {
    lua_getfield(L, -2, *names);
    lua_setfield(L, -2, *names);
  }
  lua_remove(L, -2);
}

/* Nothing here catches an error, sets a metatable or loops in C for as long as the caller likes. */
static int push_environment(lua_State *L) {
  static const char *const base[] = {"assert", "error",    "ipairs",   "next", "pairs",
                                     "select", "tonumber", "tostring", "type", NULL};
  static const char *const math[] = {"abs", "ceil", "exp", "floor", "fmod",      "huge", "log",
                                     "max", "min",  "pi",  "sqrt",  "tointeger", "type", NULL};
  static const char *const string[] = {"format", "len", "lower", "sub", "upper", NULL};
  static const char *const table[] = {"concat", "insert", "unpack", NULL};
  push_allowed(L, luaopen_base, base);
  push_allowed(L, luaopen_math, math);
  lua_setfield(L, -2, "math");

  push_allowed(L, luaopen_table, table);
  lua_getfield(L, -1, "insert");
  lua_pushcclosure(L, guarded_insert, 1);
  lua_setfield(L, -2, "insert");
  lua_setfield(L, -2, "table");

  push_allowed(L, luaopen_string, string);
  lua_pushliteral(L, "");
  lua_getmetatable(L, -1);
  lua_pushvalue(L, -3);
  lua_setfield(L, -2, "__index"); /* or ("x"):find would still be there */
  lua_pop(L, 2);
  lua_setfield(L, -2, "string");
  return 1;
}

const char *sandbox_run(sandbox *box, const char *text, size_t length, const char *chunk_name) {
  lua_State *L = box->state = lua_newstate(allocate, box);
  if (!L)
    return "out of memory";
  int status = luaL_loadbufferx(L, text, length, chunk_name, "t");
  if (status == LUA_OK) {
    lua_pushcfunction(L, push_environment);
    status = lua_pcall(L, 0, 1, 0);
  }
  if (status == LUA_OK) {
    lua_setupvalue(L, -2, 1);
    box->started = clock();
    lua_sethook(L, count_steps, LUA_MASKCOUNT, STEPS_PER_CHECK);
    status = lua_pcall(L, 0, 1, 0);
  }
  if (status == LUA_ERRMEM)
    return "it needs more than the memory limit of 16 MiB";
  if (status != LUA_OK)
    return lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "it raised an error";
  return NULL;
}

void sandbox_close(sandbox *box) {
  if (box->state)
    lua_close(box->state);
  box->state = NULL;
}
