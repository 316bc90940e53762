#include "table/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

#define MARK "\xef\xbb\xbf"        /* U+FEFF */
#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

enum { MARK_SIZE = sizeof MARK - 1, PIECE_SIZE = 1 << 16 };

typedef struct {
  const char *name; /* iconv's */
  size_t unit_size;
  /* Appends what stands for a unit that iconv refuses. */
  void (*replace)(text_buffer *text, const unsigned char *unit);
} encoding;

static void replace_half_pair(text_buffer *text, const unsigned char *unit) {
  (void)unit;
  text_add(text, REPLACEMENT, sizeof REPLACEMENT - 1);
}

/* Windows reads each of its five undefined bytes as the code point of the same number. All five are
 * from 0x80 to 0xbf, whose UTF-8 is 0xc2 and the byte. */
static void replace_undefined_byte(text_buffer *text, const unsigned char *unit) {
  text_add(text, "\xc2", 1);
  text_add(text, unit, 1);
}

static const encoding UTF_16LE = {"UTF-16LE", 2, replace_half_pair};
static const encoding UTF_16BE = {"UTF-16BE", 2, replace_half_pair};
static const encoding WINDOWS_1252 = {"WINDOWS-1252", 1, replace_undefined_byte};

/* Marks go wherever they are, as files that were joined have one each. */
static void add_without_marks(text_buffer *text, const char *start, const char *end) {
  for (const char *mark = NULL; (mark = memmem(start, (size_t)(end - start), MARK, MARK_SIZE));) {
    text_add(text, start, (size_t)(mark - start));
    start = mark + MARK_SIZE;
  }
  text_add(text, start, (size_t)(end - start));
}

/* Half a unit at the end is dropped. Returns as encoding_to_utf8 does. */
static const char *convert(text_buffer *text, const encoding *from, const unsigned char *bytes,
                           size_t length) {
  iconv_t converter = iconv_open("UTF-8", from->name);
  if ((intptr_t)converter == -1)
    return from->name;
  char piece[PIECE_SIZE];
  char *next = (char *)bytes; /* iconv only reads it */
  while (length >= from->unit_size && !text->failed) {
    char *end = piece;
    size_t room = sizeof piece;
    bool refused = iconv(converter, &next, &length, &end, &room) == (size_t)-1 && errno != E2BIG;
    add_without_marks(text, piece, end);
    if (refused && length >= from->unit_size) {
      from->replace(text, (const unsigned char *)next);
      next += from->unit_size;
      length -= from->unit_size;
    }
  }
  iconv_close(converter);
  return NULL;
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

static uint32_t unit_at(const unsigned char *bytes, bool big_endian) {
  return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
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

const char *encoding_to_utf8(text_buffer *text, const unsigned char *bytes, size_t length) {
  if (is_utf16(bytes, length, false))
    return convert(text, &UTF_16LE, bytes, length);
  if (is_utf16(bytes, length, true))
    return convert(text, &UTF_16BE, bytes, length);
  size_t mark = length >= MARK_SIZE && memcmp(bytes, MARK, MARK_SIZE) == 0 ? MARK_SIZE : 0;
  if (!is_utf8(bytes + mark, length - mark))
    return convert(text, &WINDOWS_1252, bytes + mark, length - mark);
  text_add(text, bytes + mark, length - mark);
  return NULL;
}
