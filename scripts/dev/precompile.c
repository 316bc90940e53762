/* Compiles a Lua file to bytecode, which loads several times faster. Usage: precompile NAME FILE
 * OUT */
#include <lauxlib.h>
#include <stdio.h>

static int write_piece(lua_State *L, const void *bytes, size_t size, void *file) {
  (void)L;
  return fwrite(bytes, 1, size, file) != size;
}

static const char *read_piece(lua_State *L, void *file, size_t *size) {
  static char bytes[BUFSIZ];
  (void)L;
  *size = fread(bytes, 1, sizeof bytes, file);
  return bytes;
}

int main(int argc, char **argv) {
  FILE *in = argc == 4 ? fopen(argv[2], "rb") : NULL, *out = in ? fopen(argv[3], "wb") : NULL;
  lua_State *L = luaL_newstate();
  if (!out || !L) {
    perror("precompile");
    return 1;
  }
  int failed = lua_load(L, read_piece, in, argv[1], "t") != LUA_OK;
  if (failed)
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  failed = failed || lua_dump(L, write_piece, out, 0) != 0;
  lua_close(L);
  return (fclose(in) != 0) | (fclose(out) != 0) | failed;
}
