/* Runs Lua text that isn't trusted, in a state of its own that can reach nothing outside. */
#ifndef HOST_SANDBOX_H
#define HOST_SANDBOX_H

#include <lua.h>
#include <stdbool.h>
#include <time.h>

/* Starts zeroed, and is released by sandbox_close whatever the outcome. */
typedef struct {
  lua_State *state;
  size_t bytes_used;
  long steps_taken;
  clock_t started;
} sandbox;

/* Returns the problem in words, or NULL with the text's result on top of box->state. */
const char *sandbox_run(sandbox *box, const char *text, size_t length, const char *chunk_name);
void sandbox_close(sandbox *box);

#endif
