/* Cells as JSON. */
#ifndef TABLE_JSON_H
#define TABLE_JSON_H

#include "table/cell.h"
#include "table/text.h"

/* An empty cell, and a number that isn't finite, is null. Text that isn't UTF-8 is made so.
 * Returns NULL, or the encoding whose converter is missing, as encoding_to_utf8 does. */
const char *json_write_cell(text_buffer *out, const cell *value);

#endif
