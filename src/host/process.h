/* Child processes, each joined to its parent by one socket. Functions return 0 or an errno. */
#ifndef HOST_PROCESS_H
#define HOST_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Where a worker finds its end of the socket. */
#define WORKER_SOCKET 3

typedef struct {
  pid_t pid;  /* 0 once it has been waited for, and for the link to a parent */
  int socket; /* -1 once closed */
  bool leads_group;
} process;

/* Runs argv[0] from PATH, with no shell and no input. A command writes its output and errors to the
 * socket. A worker has the socket to itself, and prints to our standard error. Either leads a
 * process group, so that Ctrl-C doesn't reach it and its own children can be stopped with it; but a
 * worker's commands stay in the worker's group. */
int process_start(char *const *argv, bool is_worker, process *child);

/* In a worker: takes over the socket, and arranges to die with the parent. */
int process_join_parent(process *parent);

int process_send(const process *peer, const char *bytes, size_t size);

/* Sets `status` to the exit status, or to minus the signal that ended the child. */
int process_wait(process *child, int *status);

/* Ends the child, if it still runs, and closes the socket. Safe to call again. */
void process_stop(process *child);

#endif
