/* Bounds-checked views of untrusted, little-endian bytes. */
#ifndef BINARY_BYTES_H
#define BINARY_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const unsigned char *data;
  size_t size;
} bytes;

/* False unless `size` bytes at `offset` lie inside `whole`. */
static inline bool bytes_slice(bytes whole, uint64_t offset, uint64_t size, bytes *part) {
  if (offset > whole.size || size > whole.size - offset)
    return false;
  *part = (bytes){whole.data + offset, (size_t)size};
  return true;
}

/* Copies a structure out, as it needn't be aligned. */
static inline bool bytes_copy(bytes whole, uint64_t offset, void *out, size_t size) {
  bytes part;
  if (!bytes_slice(whole, offset, size, &part))
    return false;
  memcpy(out, part.data, size);
  return true;
}

/* An unsigned number of `size` bytes, at most 8; 0 where the bytes end first. */
static inline uint64_t bytes_number(bytes whole, uint64_t offset, size_t size) {
  uint64_t value = 0;
  (void)bytes_copy(whole, offset, &value, size);
  return value;
}

static inline bool bytes_start_with(bytes whole, const char *prefix) {
  return whole.size >= strlen(prefix) && memcmp(whole.data, prefix, strlen(prefix)) == 0;
}

#endif
