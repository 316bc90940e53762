/* occlua.native.json: reading JSON, with Jansson. */
#include "table/json.h"
#include "bind/bind.h"

#include <jansson.h>
#include <stdlib.h>

enum { KEY_ORDER = 2 };

static void push_json(lua_State *L, json_t *value);

static void push_object(lua_State *L, json_t *object) {
  const char *key = NULL;
  json_t *member = NULL;
  lua_createtable(L, 0, (int)json_object_size(object));
  json_object_foreach(object, key, member) {
    if (lua_getfield(L, KEY_ORDER, key) == LUA_TNIL) {
      lua_pushstring(L, key);
      lua_rawseti(L, KEY_ORDER, (lua_Integer)lua_rawlen(L, KEY_ORDER) + 1);
      lua_pushboolean(L, 1);
      lua_setfield(L, KEY_ORDER, key);
    }
    lua_pop(L, 1);
    push_json(L, member);
    lua_setfield(L, -2, key);
  }
}

/* Jansson limits the nesting, and so this recursion. */
static void push_json(lua_State *L, json_t *value) {
  luaL_checkstack(L, 4, "JSON nested too deeply");
  if (json_is_object(value)) {
    push_object(L, value);
  } else if (json_is_array(value)) {
    lua_createtable(L, (int)json_array_size(value), 0);
    for (size_t i = 0; i < json_array_size(value); i++) {
      push_json(L, json_array_get(value, i));
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
  } else if (json_is_string(value)) {
    lua_pushlstring(L, json_string_value(value), json_string_length(value));
  } else if (json_is_integer(value)) {
    lua_pushinteger(L, json_integer_value(value));
  } else if (json_is_real(value)) {
    lua_pushnumber(L, json_real_value(value));
  } else if (json_is_boolean(value)) {
    lua_pushboolean(L, json_is_true(value));
  } else {
    lua_pushnil(L);
  }
}

/* Jansson words a lack of memory as a mistake in the text. */
static bool ran_out;

static void *allocate(size_t size) {
  void *memory = ran_out ? NULL : malloc(size);
  ran_out = !memory;
  return memory;
}

static void release_json(void *owner) {
  json_decref(*(json_t **)owner);
}

/* decode(text) -> an object or array as a table, with null as nil, and the list of all keys in the
 * order of their first use; or nil, words, line and column */
static int bind_decode(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, 1, &length);
  lua_settop(L, 1);
  lua_newtable(L);
  json_t **root = new_scoped(L, sizeof(json_t *), release_json);
  json_error_t error;
  ran_out = false;
  *root = json_loadb(text, length, JSON_ALLOW_NUL, &error);
  if (ran_out)
    return luaL_error(L, "not enough memory");
  if (!*root) {
    push_problem(L, error.text);
    lua_pushinteger(L, error.line);
    lua_pushinteger(L, error.column);
    return 4;
  }
  push_json(L, *root);
  lua_pushvalue(L, KEY_ORDER);
  return 2;
}

static void add_cell(lua_State *L, text_buffer *text, const cell *value) {
  check_converter(L, "text that is to be written as JSON", json_write_cell(text, value));
}

/* cell(value) -> nil, a boolean, a number or a string as JSON */
static int bind_cell(lua_State *L) {
  lua_settop(L, 1);
  cell value = check_cell(L, 1);
  text_buffer *text = new_scoped_text(L);
  add_cell(L, text, &value);
  push_text(L, text);
  return 1;
}

/* row(row, keys, starts) -> those cells as JSON, each after its start */
static int bind_row(lua_State *L) {
  for (int i = 1; i <= 3; i++)
    luaL_checktype(L, i, LUA_TTABLE);
  text_buffer *text = new_scoped_text(L);
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
    lua_rawget(L, 1);
    cell value = check_cell(L, -1);
    size_t length = 0;
    lua_rawgeti(L, 3, i);
    const char *start = luaL_checklstring(L, -1, &length);
    text_add(text, start, length);
    add_cell(L, text, &value);
  }
  push_text(L, text);
  return 1;
}

int open_json(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"decode", bind_decode}, {"cell", bind_cell}, {"row", bind_row}, {NULL, NULL}};
  json_set_alloc_funcs(allocate, free);
  luaL_newlib(L, functions);
  return 1;
}
