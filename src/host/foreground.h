/* A user's program, run as a shell would run it: with our standard streams, and in our process
 * group. */
#ifndef HOST_FOREGROUND_H
#define HOST_FOREGROUND_H

#include <stdbool.h>

typedef struct {
  char *const *argv;
  char *const *variables; /* as NAME=VALUE, which come before our own; a NULL ends them */
  bool is_repeat; /* its output is dropped, and its input is wound back to where the last began */
} foreground_request;

typedef struct {
  int status;           /* its exit status, or minus the signal that ended it */
  bool was_interrupted; /* by Ctrl-C */
} foreground_result;

/* Returns 0 or an errno. Meanwhile Ctrl-C and SIGTERM are the program's to deal with, and SIGTERM
 * is ours too once it has ended. */
int foreground_run(const foreground_request *request, foreground_result *result);

#endif
