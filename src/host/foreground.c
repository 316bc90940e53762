#include "host/foreground.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t child, was_interrupted, was_terminated;

/* A terminal signals the whole group, and so the program has that one already. */
static void pass_on(int signal_number, siginfo_t *sender, void *context) {
  (void)context;
  if (signal_number == SIGINT)
    was_interrupted = 1;
  else
    was_terminated = 1;
  if (sender->si_code != SI_KERNEL)
    kill(child, signal_number);
}

static bool is_among(const char *variable, char *const *variables) {
  size_t name_size = strcspn(variable, "=") + 1;
  for (; *variables; variables++)
    if (strncmp(*variables, variable, name_size) == 0)
      return true;
  return false;
}

static size_t count_of(char *const *list) {
  size_t count = 0;
  while (list[count])
    count++;
  return count;
}

/* The caller frees the list. */
static char **environment_with(char *const *variables) {
  size_t count = count_of(variables);
  char **all = calloc(count + count_of(environ) + 1, sizeof *all);
  if (!all)
    return NULL;
  memcpy(all, variables, count * sizeof *all);
  for (char **own = environ; *own; own++)
    if (!is_among(*own, variables))
      all[count++] = *own;
  return all;
}

static int spawn(const foreground_request *request, pid_t *pid) {
  static off_t input_start = -1;
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  if (request->is_repeat) {
    (void)lseek(STDIN_FILENO, input_start, SEEK_SET); /* fails for a pipe or a terminal */
    error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  } else {
    input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  }
  char **environment = environment_with(request->variables);
  if (!error)
    error = environment
                ? posix_spawnp(pid, request->argv[0], &actions, NULL, request->argv, environment)
                : ENOMEM;
  free(environment);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int foreground_run(const foreground_request *request, foreground_result *result) {
  pid_t pid = 0;
  int error = spawn(request, &pid), status = 0;
  if (error)
    return error;
  child = pid;
  was_interrupted = was_terminated = 0;
  struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO}, on_interrupt,
                   on_termination;
  sigaction(SIGINT, &passing, &on_interrupt);
  sigaction(SIGTERM, &passing, &on_termination);
  while (!error && waitpid(pid, &status, 0) < 0)
    error = errno == EINTR ? 0 : errno;
  sigaction(SIGINT, &on_interrupt, NULL);
  sigaction(SIGTERM, &on_termination, NULL);
  *result = (foreground_result){WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status),
                                was_interrupted};
  if (was_terminated)
    (void)raise(SIGTERM);
  return error;
}
