/* Fuzzes the demangling and shortening of symbols. */
#include "binary/demangle.h"
#include "binary/shorten.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *symbol = strndup((const char *)data, size);
  char *name = demangle_symbol(symbol);
  size_t length = strlen(name ? name : symbol), width = SHORTEN_LEAST_WIDTH + size % 64;
  char *shortened = malloc(length + 1);
  if (shorten_name(name ? name : symbol, length, width, shortened) > width)
    abort();
  free(shortened);
  free(name);
  free(symbol);
  return 0;
}
