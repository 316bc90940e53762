/* Growing text, and the decoding of text files as editors, shells and spreadsheets save them. */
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

/* Appends `bytes` as UTF-8 with no byte-order mark. They may be UTF-8, UTF-16 or Windows-1252. */
void text_decode(text_buffer *text, const unsigned char *bytes, size_t length);

#endif
