/* A set of symbols that several threads fill. Each is stored and demangled once. */
#ifndef BINARY_SYMBOLS_H
#define BINARY_SYMBOLS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#define SYMBOLS_BUCKETS (1 << 16)

typedef struct symbol {
  struct symbol *next;
  size_t number, length; /* numbered from 0 as they came */
  char *name;            /* NULL where it isn't a C++ name; set once all threads are done */
  char text[];
} symbol;

/* Starts zeroed. */
typedef struct {
  pthread_mutex_t lock;
  size_t count;
  atomic_size_t bytes;
  symbol *buckets[SYMBOLS_BUCKETS];
} symbol_set;

/* NULL when memory runs out, or the set would pass 1 GiB. */
symbol *symbols_add(symbol_set *set, const char *text);
void symbols_free(symbol_set *set);

#endif
