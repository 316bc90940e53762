/* occlua.native.terminal: the size of the terminal, lines of a table, and line editing. */
#include "bind/bind.h"
#include "host/interrupt.h"

#include <histedit.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EDITOR "occlua line editor"

enum { HISTORY_LINES = 1000 };

typedef struct {
  EditLine *line;
  History *past;
  const char *prompt;
} editor;

/* width(descriptor) -> its columns (0 if it doesn't say), or nil if it isn't a terminal */
static int bind_width(lua_State *L) {
  int descriptor = (int)luaL_checkinteger(L, 1);
  struct winsize size;
  if (!isatty(descriptor))
    return 0;
  lua_pushinteger(L, ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0);
  return 1;
}

/* lines(columns, count) -> so many lines, each with a string of every column, and no blanks at its
 * end */
static int bind_lines(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer count = luaL_checkinteger(L, 2);
  text_buffer *text = new_scoped_text(L);
  for (lua_Integer row = 1; row <= count; row++) {
    for (lua_Integer column = 1; lua_rawgeti(L, 1, column) == LUA_TTABLE; column++, lua_pop(L, 2)) {
      size_t length = 0;
      lua_rawgeti(L, -1, row);
      const char *words = luaL_checklstring(L, -1, &length);
      text_add(text, words, length);
      text_add(text, "  ", 2);
    }
    lua_pop(L, 1);
    while (text->length > 0 && text->data[text->length - 1] == ' ')
      text->length--;
    text_add_char(text, '\n');
  }
  push_text(L, text);
  return 1;
}

static const char *current_prompt(EditLine *line) {
  editor *self = NULL;
  el_get(line, EL_CLIENTDATA, &self);
  return self->prompt;
}

/* editor() -> a line editor on the terminal */
static int bind_editor(lua_State *L) {
  editor *self = new_object(L, EDITOR, sizeof *self, 0);
  (void)setlocale(LC_CTYPE, ""); /* for UTF-8; the C locale stays in force for numbers */
  self->line = el_init("occlua", stdin, stdout, stderr);
  self->past = history_init();
  if (!self->line || !self->past)
    return push_problem(L, "can't set up line editing");
  HistEvent event;
  history(self->past, &event, H_SETSIZE, HISTORY_LINES);
  el_set(self->line, EL_CLIENTDATA, self);
  el_set(self->line, EL_PROMPT, current_prompt);
  el_set(self->line, EL_EDITOR, "emacs");
  el_set(self->line, EL_HIST, history, self->past);
  el_set(self->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
  el_set(self->line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
  el_source(self->line, NULL);
  return 1;
}

/* editor:read(prompt) -> a line with its end, nil at the end of input, or false after Ctrl-C */
static int bind_read(lua_State *L) {
  editor *self = luaL_checkudata(L, 1, EDITOR);
  luaL_argcheck(L, self->line && self->past, 1, "closed editor");
  self->prompt = luaL_checkstring(L, 2);
  int length = 0;
  const char *text = el_gets(self->line, &length);
  if (interrupt_pending()) {
    interrupt_clear();
    el_reset(self->line);
    lua_pushboolean(L, 0);
    return 1;
  }
  HistEvent event;
  if (text && length > 1)
    history(self->past, &event, H_ENTER, text);
  lua_pushstring(L, length > 0 ? text : NULL);
  return 1;
}

static int release_editor(lua_State *L) {
  editor *self = luaL_checkudata(L, 1, EDITOR);
  if (self->line)
    el_end(self->line);
  if (self->past)
    history_end(self->past);
  *self = (editor){0};
  return 0;
}

int open_terminal(lua_State *L) {
  static const luaL_Reg methods[] = {{"read", bind_read}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"width", bind_width}, {"lines", bind_lines}, {"editor", bind_editor}, {NULL, NULL}};
  define_type(L, EDITOR, methods, release_editor);
  luaL_newlib(L, functions);
  return 1;
}
