#include "table/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(text_buffer *text, size_t extra) {
  if (text->failed || extra > SIZE_MAX / 4 - text->length) {
    text->failed = true;
    return false;
  }
  if (text->data && text->capacity - text->length >= extra)
    return true;
  size_t capacity = 2 * text->length + extra + 64;
  char *data = realloc(text->data, capacity);
  text->failed = !data;
  if (data) {
    text->data = data;
    text->capacity = capacity;
  }
  return !text->failed;
}

void text_add(text_buffer *text, const void *bytes, size_t length) {
  if (length > 0 && make_room(text, length)) {
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
  }
}

void text_free(text_buffer *text) {
  free(text->data);
  *text = (text_buffer){0};
}
