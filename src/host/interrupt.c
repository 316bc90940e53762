#include "host/interrupt.h"

#include <lauxlib.h>
#include <signal.h>
#include <unistd.h>

/* A call that never returns to Lua mustn't outlast a SIGTERM, as its sender may send no other. */
enum { SECONDS_TO_CLEAN_UP = 10 };

static volatile sig_atomic_t pending; /* the signal that is stopping the script, or 0 */
static volatile sig_atomic_t pipe_closed, outlasts_pipes;
static lua_State *main_thread;
static lua_State *volatile running; /* a hook belongs to one coroutine, so this tracks which */
static lua_CFunction lua_pcall_function, lua_xpcall_function;

static int call_in_coroutine(lua_State *L);

static int raise_interrupt(lua_State *L) {
  lua_pushstring(L, pending == SIGPIPE ? "the output was closed" : "interrupted");
  return lua_error(L);
}

static void after_catch(lua_State *L, lua_Debug *event) {
  lua_getinfo(L, "f", event);
  lua_CFunction returning = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  if (pending && returning &&
      (returning == lua_pcall_function || returning == lua_xpcall_function ||
       returning == call_in_coroutine))
    raise_interrupt(L);
}

static void stop(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, after_catch, LUA_MASKRET, 0);
  if (pending)
    raise_interrupt(L);
}

static void stop_soon(lua_State *L) {
  /* Lua documents lua_sethook as safe in a signal handler. */
  lua_sethook(L, stop, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT,
              1); // NOLINT(bugprone-signal-handler)
}

static void on_signal(int signal_number) {
  pending = signal_number;
  stop_soon(running);
}

static void on_termination(int signal_number) {
  alarm(SECONDS_TO_CLEAN_UP);
  on_signal(signal_number);
}

static void on_closed_pipe(int signal_number) {
  pipe_closed = 1;
  if (!outlasts_pipes && !pending)
    on_signal(signal_number);
}

/* Unlike SIG_IGN, a handler isn't passed on to the programs that a script starts. */
static void do_nothing(int signal_number) {
  (void)signal_number;
}

static void handle(int signal_number, void (*handler)(int), unsigned flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
  sigaction(signal_number, &action, NULL);
}

/* Calls upvalue 1, which resumes upvalue 2 or else its first argument. */
static int call_in_coroutine(lua_State *L) {
  lua_State *target = lua_tothread(L, lua_upvalueindex(2));
  if (!target) {
    luaL_checktype(L, 1, LUA_TTHREAD);
    target = lua_tothread(L, 1);
  }
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_State *before = running;
  running = target;
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  running = before;
  if (pending)
    stop_soon(L);
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

static int wrap_coroutine(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  if (lua_getupvalue(L, -1, 1)) /* the coroutine */
    lua_pushcclosure(L, call_in_coroutine, 2);
  return 1;
}

static void replace(lua_State *L, const char *name, lua_CFunction wrapper) {
  lua_getglobal(L, "coroutine");
  lua_getfield(L, -1, name);
  lua_pushcclosure(L, wrapper, 1);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static lua_CFunction global_function(lua_State *L, const char *name) {
  lua_getglobal(L, name);
  lua_CFunction function = lua_tocfunction(L, -1);
  lua_pop(L, 1);
  return function;
}

void interrupt_install(lua_State *L) {
  running = main_thread = L;
  lua_pcall_function = global_function(L, "pcall");
  lua_xpcall_function = global_function(L, "xpcall");
  replace(L, "resume", call_in_coroutine);
  replace(L, "wrap", wrap_coroutine);
  handle(SIGTERM, on_termination, SA_RESETHAND);
  handle(SIGPIPE, on_closed_pipe, SA_RESTART);
  handle(SIGXFSZ, do_nothing,
         SA_RESTART); /* so a limit on file size is an error, as a full disk is */
  interrupt_clear();
}

int interrupt_pending(void) {
  return pending;
}

void interrupt_outlast_pipes(void) {
  outlasts_pipes = 1;
}

bool interrupt_pipe_closed(void) {
  return pipe_closed;
}

void interrupt_clear(void) {
  if (pending && pending != SIGINT) {
    stop_soon(main_thread); /* only after Ctrl-C is there anyone to go on for */
    return;
  }
  if (pending)
    lua_sethook(main_thread, NULL, 0, 0);
  pending = 0;
  handle(SIGINT, on_signal, SA_RESETHAND); /* without SA_RESTART, so that a blocked read returns */
}

void interrupt_remove(void) {
  handle(SIGINT, SIG_DFL, 0);
  handle(SIGTERM, SIG_DFL, 0);
  outlasts_pipes = 1;
  if (pending)
    lua_sethook(main_thread, NULL, 0, 0);
}
