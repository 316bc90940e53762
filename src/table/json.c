#include "table/json.h"
#include "table/encoding.h"

#include <math.h>
#include <stdio.h>

static bool needs_escape(char c) {
  return (unsigned char)c < ' ' || c == '"' || c == '\\';
}

static void write_escaped(text_buffer *out, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) {
    char escape[sizeof "\\u0000"] = {'\\', (char)(text[i] == '\n' ? 'n' : text[i])};
    if (!needs_escape(text[i]))
      text_add_char(out, text[i]);
    else if (escape[1] >= ' ')
      text_add(out, escape, 2);
    else
      text_add(out, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", text[i] & 0x1f));
  }
}

static const char *write_text(text_buffer *out, const char *text, size_t length) {
  unsigned char bits = 0, special = 0;
  for (size_t i = 0; i < length; i++) {
    bits |= (unsigned char)text[i];
    special |= needs_escape(text[i]);
  }
  text_buffer decoded = {0};
  const char *missing = NULL;
  text_add_char(out, '"');
  if (bits >= 0x80) {
    missing = encoding_to_utf8(&decoded, (const unsigned char *)text, length);
    write_escaped(out, decoded.data, decoded.length);
    out->failed |= decoded.failed;
    text_free(&decoded);
  } else if (special) {
    write_escaped(out, text, length);
  } else {
    text_add(out, text, length);
  }
  text_add_char(out, '"');
  return missing;
}

const char *json_write_cell(text_buffer *out, const cell *value) {
  char number[CELL_NUMBER_SIZE];
  if (value->type == CELL_TEXT)
    return write_text(out, value->text, value->length);
  if (value->type == CELL_EMPTY || (value->type == CELL_REAL && !isfinite(value->real)))
    text_add(out, "null", sizeof "null" - 1);
  else
    text_add(out, number, cell_format(value, number));
  return NULL;
}
