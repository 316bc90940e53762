/* occlua.native.rtc: NVRTC. */
#include "gpu/rtc.h"
#include "bind/bind.h"

enum { MOST_ARCHITECTURES = 128 };

/* open(path) -> { major, minor, architectures } */
static int bind_open(lua_State *L) {
  const char *problem = rtc_open(luaL_checkstring(L, 1));
  if (problem)
    return push_problem(L, problem);
  int major = 0, minor = 0, architectures[MOST_ARCHITECTURES];
  int count = rtc_architectures(architectures, MOST_ARCHITECTURES);
  rtc_version(&major, &minor);
  lua_newtable(L);
  set_integer(L, "major", major);
  set_integer(L, "minor", minor);
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, architectures[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "architectures");
  return 1;
}

static rtc_strings check_strings(lua_State *L, int index) {
  rtc_strings strings;
  strings.items = push_string_array(L, index, &strings.count);
  return strings;
}

static void release_output(void *output) {
  rtc_release(output);
}

/* compile(source, name, options, header_names, header_texts, expressions)
 * -> { log, problem } or { log, image, ptx } */
static int bind_compile(lua_State *L) {
  if (!rtc_is_open())
    return luaL_error(L, "NVRTC isn't open");
  rtc_request request = {.source = luaL_checkstring(L, 1), .name = luaL_checkstring(L, 2)};
  lua_settop(L, 6);
  request.options = check_strings(L, 3);
  request.header_names = check_strings(L, 4);
  request.header_texts = check_strings(L, 5);
  request.expressions = check_strings(L, 6);
  luaL_argcheck(L, request.header_names.count == request.header_texts.count, 5, "one per name");

  rtc_output *output = new_scoped(L, sizeof *output, release_output);
  const char *problem = rtc_compile(&request, output);
  lua_newtable(L);
  set_string(L, "log", output->log ? output->log : "");
  set_string(L, "problem", problem);
  if (problem)
    return 1;
  lua_pushlstring(L, output->image, output->image_size);
  lua_setfield(L, -2, "image");
  set_string(L, "ptx", output->ptx);
  return 1;
}

int open_rtc(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open", bind_open}, {"compile", bind_compile}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
