#include "binary/symbols.h"

#include "binary/bytes.h"
#include "binary/demangle.h"

#include <stdlib.h>

enum { MOST_BYTES = 1 << 30 };

static size_t bucket_of(bytes text) {
  uint64_t hash = text.size;
  for (size_t i = 0; i < text.size; i += 8) {
    hash ^= bytes_number(text, i, text.size - i < 8 ? text.size - i : 8);
    hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U;
  }
  return (hash >> 32) % SYMBOLS_BUCKETS;
}

symbol *symbols_add(symbol_set *set, const char *text) {
  size_t length = strlen(text);
  symbol **bucket = &set->buckets[bucket_of((bytes){(const unsigned char *)text, length})];
  pthread_mutex_lock(&set->lock);
  symbol *found = *bucket;
  while (found && (found->length != length || memcmp(found->text, text, length) != 0))
    found = found->next;
  bool is_new = !found && set->bytes < MOST_BYTES && (found = malloc(sizeof *found + length + 1));
  if (is_new) {
    *found = (symbol){.next = *bucket, .number = set->count++, .length = length};
    memcpy(found->text, text, length + 1);
    *bucket = found;
  }
  pthread_mutex_unlock(&set->lock);
  if (is_new) {
    found->name = demangle_symbol(text);
    set->bytes += length + (found->name ? strlen(found->name) : 0);
  }
  return found;
}

void symbols_free(symbol_set *set) {
  for (size_t i = 0; i < SYMBOLS_BUCKETS; i++)
    for (symbol *each = NULL; (each = set->buckets[i]); free(each)) {
      set->buckets[i] = each->next;
      free(each->name);
    }
}
