#include "binary/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* The demangler's stack grows with the symbol, and back references let a short symbol stand for an
 * exponentially long name. CUTLASS's run to a few thousand characters, and 20 times that in full.
 */
enum { LONGEST_SYMBOL = 16384, LONGEST_NAME = 1 << 20 };

typedef struct {
  char *text;
  size_t length;
  jmp_buf give_up;
} name_in_progress;

static void add_piece(const char *piece, size_t length, void *context) {
  name_in_progress *name = context;
  size_t total = name->length + length;
  char *text = total <= LONGEST_NAME ? realloc(name->text, total + 1) : NULL;
  if (!text)
    longjmp(name->give_up, 1); /* safe: the callback form of the demangler holds only stack */
  memcpy(text + name->length, piece, length);
  text[total] = '\0';
  name->text = text;
  name->length = total;
}

static int spell(const char *symbol, name_in_progress *name) {
  if (setjmp(name->give_up))
    return 0;
  return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, add_piece, name);
}

char *demangle_symbol(const char *symbol) {
  /* Under -rdc, a static kernel is named __nv_static_N__, N characters that name its file, and _.
   */
  static const char internal[] = "__nv_static_";
  if (strncmp(symbol, internal, strlen(internal)) == 0) {
    char *end = NULL;
    size_t skip = strtoul(symbol + strlen(internal), &end, 10);
    if (skip < strlen(end) && strlen(end) - skip > 2)
      symbol = end + skip + 2;
  }
  /* Without the prefix, a kernel named f would become "float". */
  if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > LONGEST_SYMBOL)
    return NULL;
  name_in_progress name = {0};
  if (spell(symbol, &name))
    return name.text;
  free(name.text);
  return NULL;
}
