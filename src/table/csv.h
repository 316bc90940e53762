/* CSV records in and out. The text is UTF-8, and lines end in LF, CRLF or CR. */
#ifndef TABLE_CSV_H
#define TABLE_CSV_H

#include "table/cell.h"
#include "table/text.h"

#define CSV_MAX_FIELDS 16384

typedef struct {
  const char *text;
  size_t length;
} csv_field;

typedef enum { CSV_RECORD, CSV_END, CSV_OPEN_QUOTE, CSV_TOO_WIDE, CSV_NO_MEMORY } csv_status;

/* Starts zeroed but for its first three members, and `quoted` is freed when it is done. */
typedef struct {
  const char *next, *end;
  char delimiter;
  size_t row;   /* of the latest record, counted from 1 as a spreadsheet does */
  size_t count; /* its fields, up to the last that isn't empty */
  csv_field fields[CSV_MAX_FIELDS];
  text_buffer quoted;
} csv_reader;

/* Reads the next record that isn't empty. Fields lose their quotes, the blanks around them and the
 * apostrophe of csv_write_text, and last until the next call. */
csv_status csv_read(csv_reader *reader);

/* What went wrong, for a status past CSV_END. */
const char *csv_problem(csv_status status);

/* Appends one field. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void csv_write_text(text_buffer *out, const char *text, size_t length);
void csv_write_cell(text_buffer *out, const cell *value);

#endif
