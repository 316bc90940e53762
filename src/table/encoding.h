/* Text files as editors, shells and spreadsheets save them: UTF-8, UTF-16 or Windows-1252. */
#ifndef TABLE_ENCODING_H
#define TABLE_ENCODING_H

#include "table/text.h"

/* Appends `bytes` as UTF-8 with no byte-order mark, and returns NULL. Any bytes are text in one of
 * the three. glibc loads a converter when it is first used; where it can't, this appends nothing
 * and returns the name of the encoding. */
const char *encoding_to_utf8(text_buffer *text, const unsigned char *bytes, size_t length);

#endif
