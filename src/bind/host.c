/* occlua.native.host: the embedded files, and what stops a script. */
#include "bind/bind.h"
#include "host/embedded.h"
#include "host/interrupt.h"

#include <string.h>

static const embedded_file *find_embedded(const char *path) {
  for (const embedded_file *file = embedded_files; file->path; file++)
    if (strcmp(file->path, path) == 0)
      return file;
  return NULL;
}

int search_embedded(lua_State *L) {
  const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
  const embedded_file *file = find_embedded(lua_pushfstring(L, "lua/%s.lua", stem));
  if (!file && !(file = find_embedded(lua_pushfstring(L, "lua/%s/init.lua", stem))))
    return 0;
  const char *name = lua_pushfstring(L, "@occlua:%s", file->path);
  if (luaL_loadbufferx(L, file->start, (size_t)(file->end - file->start), name, "b") != LUA_OK)
    return lua_error(L);
  lua_pushstring(L, name + 1);
  return 2;
}

/* read(path) -> the embedded file's contents, or nil */
static int bind_read(lua_State *L) {
  const embedded_file *file = find_embedded(luaL_checkstring(L, 1));
  if (!file)
    return 0;
  lua_pushlstring(L, file->start, (size_t)(file->end - file->start));
  return 1;
}

/* list() -> the paths of all embedded files, sorted */
static int bind_list(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; embedded_files[i].path; i++) {
    lua_pushstring(L, embedded_files[i].path);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* protect(handler, f, ...) -> as xpcall, but it catches Ctrl-C too */
static int bind_protect(lua_State *L) {
  luaL_checkany(L, 2);
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 1);
  interrupt_clear();
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 1);
  return lua_gettop(L);
}

/* outlast_pipes(): from now on, a closed pipe loses what is printed, and doesn't stop the script */
static int bind_outlast_pipes(lua_State *L) {
  (void)L;
  interrupt_outlast_pipes();
  return 0;
}

int open_host(lua_State *L) {
  static const luaL_Reg functions[] = {{"read", bind_read},
                                       {"list", bind_list},
                                       {"protect", bind_protect},
                                       {"outlast_pipes", bind_outlast_pipes},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
