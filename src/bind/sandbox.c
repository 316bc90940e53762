/* occlua.native.sandbox: Lua files read as data. */
#include "host/sandbox.h"
#include "bind/bind.h"

enum { MOST_DEPTH = 8, MOST_VALUES = 1000000 };

/* Pushes a copy of the value on top of `from`, or returns why not. Reading can't raise an error. */
static const char *copy_value(lua_State *L, lua_State *from, int depth, long *values) {
  if (++*values > MOST_VALUES)
    return "it returns more than a million values";
  int type = lua_type(from, -1);
  if (type == LUA_TFUNCTION)
    return "it returns a function, where only data may be";
  if (type != LUA_TTABLE) {
    push_cell(L, check_cell(from, -1));
    return NULL;
  }
  if (depth == MOST_DEPTH || !lua_checkstack(from, 4) || !lua_checkstack(L, 4))
    return "its tables are nested more than 8 deep, or hold themselves";
  lua_newtable(L);
  for (lua_pushnil(from); lua_next(from, -2);) {
    const char *problem = copy_value(L, from, depth + 1, values);
    if (problem)
      return problem;
    lua_pop(from, 1);
    if ((problem = copy_value(L, from, depth + 1, values)))
      return problem;
    lua_insert(L, -2);
    lua_rawset(L, -3);
  }
  return NULL;
}

static void release_sandbox(void *box) {
  sandbox_close(box);
}

/* run(text, chunk_name) -> a copy of what the text returns */
static int bind_run(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, 1, &length), *name = luaL_checkstring(L, 2);
  sandbox *box = new_scoped(L, sizeof *box, release_sandbox);
  long values = 0;
  const char *problem = sandbox_run(box, text, length, name);
  if (problem || (problem = copy_value(L, box->state, 0, &values)))
    return push_problem(L, problem);
  return 1;
}

int open_sandbox(lua_State *L) {
  static const luaL_Reg functions[] = {{"run", bind_run}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
