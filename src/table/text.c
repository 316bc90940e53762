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

static void add_code_point(text_buffer *text, uint32_t code) {
  static const uint32_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
  int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text_add_char(text, (char)(leads[tail] | code >> 6 * tail));
  while (tail-- > 0)
    text_add_char(text, (char)(0x80 | (code >> 6 * tail & 0x3f)));
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian) {
  return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

static void decode_utf16(text_buffer *text, const unsigned char *bytes, size_t length,
                         bool big_endian) {
  for (size_t i = 0; i + 2 <= length; i += 2) {
    uint32_t code = unit_at(bytes + i, big_endian);
    uint32_t next = i + 4 <= length ? unit_at(bytes + i + 2, big_endian) : 0;
    if (code >> 10 == 0x36 && next >> 10 == 0x37) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
      i += 2;
    } else if (code >> 11 == 0x1b) {
      code = 0xfffd; /* half a pair */
    }
    if (code != 0xfeff)
      add_code_point(text, code);
  }
}

static void decode_windows_1252(text_buffer *text, const unsigned char *bytes, size_t length) {
  /* 0x80 to 0x9f; every other byte is its own code point. */
  static const uint16_t extras[] = {0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021,
                                    0x02c6, 0x2030, 0x0160, 0x2039, 0x0152, 0x008d, 0x017d, 0x008f,
                                    0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                    0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
  for (size_t i = 0; i < length; i++)
    add_code_point(text, bytes[i] >> 5 == 4 ? extras[bytes[i] - 0x80] : bytes[i]);
}

static bool is_utf8(const unsigned char *bytes, size_t length) {
  for (size_t i = 0; i < length;) {
    unsigned lead = bytes[i++];
    if (lead < 0x80)
      continue;
    size_t tail = 1U + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length - i < tail)
      return false;
    for (; tail > 0; tail--)
      if (bytes[i++] >> 6 != 2)
        return false;
  }
  return true;
}

/* Without a mark, UTF-16 shows in the zero halves of its first few ASCII characters. */
static bool is_utf16(const unsigned char *bytes, size_t length, bool big_endian) {
  if (length >= 2 && unit_at(bytes, big_endian) == 0xfeff)
    return true;
  size_t units = 0, ascii = 0;
  for (; 2 * units + 2 <= length && units < 64; units++) {
    uint32_t code = unit_at(bytes + 2 * units, big_endian);
    ascii += code > 0 && code < 0x80;
  }
  return 2 * ascii > units;
}

void text_decode(text_buffer *text, const unsigned char *bytes, size_t length) {
  size_t mark = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  if (is_utf16(bytes, length, false))
    decode_utf16(text, bytes, length, false);
  else if (is_utf16(bytes, length, true))
    decode_utf16(text, bytes, length, true);
  else if (is_utf8(bytes + mark, length - mark))
    text_add(text, bytes + mark, length - mark);
  else
    decode_windows_1252(text, bytes + mark, length - mark);
}
