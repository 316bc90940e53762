/* Ctrl-C. The first stops the running Lua code with an error that pcall passes on, so to-be-closed
 * variables are closed and files are flushed. A second ends the process at once.
 * SIGTERM and a write to a closed pipe stop it in the same way, and can't be dealt with. */
#ifndef HOST_INTERRUPT_H
#define HOST_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

/* Call once, with the standard libraries open. */
void interrupt_install(lua_State *L);

/* The signal that is stopping the Lua code, or 0. */
int interrupt_pending(void);

/* After this, a closed pipe only fails the writes to it. */
void interrupt_outlast_pipes(void);
bool interrupt_pipe_closed(void);

/* Forgets a Ctrl-C that has been dealt with, and waits for the next. */
void interrupt_clear(void);

/* Call before the state is closed. */
void interrupt_remove(void);

#endif
