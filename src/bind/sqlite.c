/* occlua.native.sqlite: a database, and statements with bound values. */
#include "bind/bind.h"

#include <sqlite3.h>

#define DATABASE "occlua database"

enum { BUSY_MILLISECONDS = 60000 };

/* open(path, create) -> a database */
static int bind_open(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  int flags = SQLITE_OPEN_READWRITE | (lua_toboolean(L, 2) ? SQLITE_OPEN_CREATE : 0);
  sqlite3 **database = new_object(L, DATABASE, sizeof(sqlite3 *), 1);
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1); /* its prepared statements, by their text */
  if (sqlite3_open_v2(path, database, flags, NULL) != SQLITE_OK)
    return push_problem(L, sqlite3_errmsg(*database));
  sqlite3_busy_timeout(*database, BUSY_MILLISECONDS);
  return 1;
}

static sqlite3_stmt *prepared(lua_State *L, sqlite3 *database) {
  const char *text = luaL_checkstring(L, 2);
  lua_getiuservalue(L, 1, 1);
  lua_getfield(L, -1, text);
  sqlite3_stmt *statement = lua_touserdata(L, -1);
  if (!statement && sqlite3_prepare_v2(database, text, -1, &statement, NULL) == SQLITE_OK) {
    lua_pushlightuserdata(L, statement);
    lua_setfield(L, -3, text);
  }
  lua_pop(L, 2);
  return statement;
}

static int bind_value(sqlite3_stmt *statement, int place, cell value) {
  if (value.type == CELL_TEXT)
    return sqlite3_bind_text64(statement, place, value.text, value.length, SQLITE_STATIC,
                               SQLITE_UTF8);
  if (value.type == CELL_REAL)
    return sqlite3_bind_double(statement, place, value.real);
  return value.type == CELL_EMPTY ? sqlite3_bind_null(statement, place)
                                  : sqlite3_bind_int64(statement, place, value.integer);
}

static void push_row(lua_State *L, sqlite3_stmt *statement) {
  lua_createtable(L, 0, sqlite3_column_count(statement));
  for (int i = 0; i < sqlite3_column_count(statement); i++) {
    int type = sqlite3_column_type(statement, i);
    if (type == SQLITE_NULL)
      continue;
    if (type == SQLITE_INTEGER)
      lua_pushinteger(L, sqlite3_column_int64(statement, i));
    else if (type == SQLITE_FLOAT)
      lua_pushnumber(L, sqlite3_column_double(statement, i));
    else
      lua_pushstring(L, (const char *)sqlite3_column_text(statement, i));
    lua_setfield(L, -2, sqlite3_column_name(statement, i));
  }
}

/* database:run(statement, ...) -> its rows, with cells by name */
static int bind_run(lua_State *L) {
  sqlite3 *database = *(sqlite3 **)luaL_checkudata(L, 1, DATABASE);
  luaL_argcheck(L, database, 1, "closed database");
  int values = lua_gettop(L) - 2;
  sqlite3_stmt *statement = prepared(L, database);
  if (!statement)
    return push_problem(L, sqlite3_errmsg(database));
  sqlite3_reset(statement); /* in case an error cut its last run short */
  int status = sqlite3_clear_bindings(statement);
  for (int i = 1; status == SQLITE_OK && i <= values; i++)
    status = bind_value(statement, i, check_cell(L, i + 2));
  lua_newtable(L);
  for (lua_Integer row = 1; status == SQLITE_OK || status == SQLITE_ROW; row++)
    if ((status = sqlite3_step(statement)) == SQLITE_ROW) {
      push_row(L, statement);
      lua_rawseti(L, -2, row);
    }
  int results = status == SQLITE_DONE ? 1 : push_problem(L, sqlite3_errmsg(database));
  sqlite3_reset(statement);
  return results;
}

static int release_database(lua_State *L) {
  sqlite3 **database = luaL_checkudata(L, 1, DATABASE);
  for (sqlite3_stmt *each = NULL; *database && (each = sqlite3_next_stmt(*database, NULL));)
    sqlite3_finalize(each);
  sqlite3_close(*database);
  *database = NULL;
  return 0;
}

int open_sqlite(lua_State *L) {
  static const luaL_Reg methods[] = {{"run", bind_run}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"open", bind_open}, {NULL, NULL}};
  define_type(L, DATABASE, methods, release_database);
  luaL_newlib(L, functions);
  return 1;
}
