/* Growing text. */
#ifndef TABLE_TEXT_H
#define TABLE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. Once memory runs out, `failed` stays set and nothing more is added. */
typedef struct {
  char *data;
  size_t length, capacity;
  bool failed;
} text_buffer;

void text_add(text_buffer *text, const void *bytes, size_t length);
void text_free(text_buffer *text);

static inline void text_add_char(text_buffer *text, char c) {
  if (text->length < text->capacity && !text->failed)
    text->data[text->length++] = c;
  else
    text_add(text, &c, 1);
}

#endif
