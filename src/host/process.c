#include "host/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_in_worker;

static int connect_streams(posix_spawn_file_actions_t *actions, int socket, bool is_worker) {
  int error =
      posix_spawn_file_actions_adddup2(actions, socket, is_worker ? WORKER_SOCKET : STDERR_FILENO);
  if (!error)
    error = posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, STDOUT_FILENO);
  return error ? error
               : posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
}

static int spawn(char *const *argv, int socket, bool is_worker, process *child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  if (!(error = posix_spawnattr_init(&attributes))) {
    pid_t pid = 0;
    if (!(error = posix_spawnattr_setflags(&attributes,
                                           child->leads_group ? POSIX_SPAWN_SETPGROUP : 0)) &&
        !(error = connect_streams(&actions, socket, is_worker)) &&
        !(error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environ)))
      child->pid = pid;
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int process_start(char *const *argv, bool is_worker, process *child) {
  int ends[2];
  *child = (process){.socket = -1, .leads_group = !is_in_worker};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return errno;
  child->socket = ends[0];
  int error = spawn(argv, ends[1], is_worker, child);
  close(ends[1]);
  if (error)
    process_stop(child);
  return error;
}

int process_join_parent(process *parent) {
  *parent = (process){.socket = -1};
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(WORKER_SOCKET, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
    return errno;
  /* Outside the terminal's process group, printing could otherwise stop the worker. */
  (void)signal(SIGTTOU, SIG_IGN);
  /* It has nothing to clean up, and may be in a call that wouldn't return for a handler. */
  (void)signal(SIGTERM, SIG_DFL);
  is_in_worker = true;
  /* A parent that died before the prctl has closed the socket, which ends the worker too. */
  parent->socket = WORKER_SOCKET;
  return 0;
}

int process_send(const process *peer, const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t sent = send(peer->socket, bytes, size, MSG_NOSIGNAL);
    if (sent < 0)
      return errno;
    bytes += sent;
    size -= (size_t)sent;
  }
  return 0;
}

int process_wait(process *child, int *status) {
  int raw = 0;
  if (child->pid == 0)
    return ECHILD;
  if (waitpid(child->pid, &raw, 0) < 0)
    return errno;
  child->pid = 0;
  *status = WIFEXITED(raw) ? WEXITSTATUS(raw) : -WTERMSIG(raw);
  return 0;
}

void process_stop(process *child) {
  int status = 0;
  if (child->socket >= 0)
    close(child->socket);
  child->socket = -1;
  if (child->pid == 0)
    return;
  kill(child->leads_group ? -child->pid : child->pid, SIGKILL);
  while (process_wait(child, &status) == EINTR)
    ;
  child->pid = 0;
}
