#include "table/csv.h"

#include <string.h>

static bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

static bool ends_field(const csv_reader *reader, const char *at) {
  return at == reader->end || *at == reader->delimiter || is_line_end(*at);
}

/* Whether the text is a formula behind any number of apostrophes. Those with an apostrophe are
 * guarded as well, so that removing one guard always gives back what was written. */
static bool needs_guard(const char *text, size_t length) {
  size_t i = 0;
  while (i < length && text[i] == '\'')
    i++;
  return i < length && text[i] && strchr("=+-@\t\r", text[i]);
}

/* The length of the blank at `at`: a space, a tab or a no-break space. */
static size_t blank_at(const csv_reader *reader, const char *at, const char *end) {
  if (at < end && (*at == ' ' || (*at == '\t' && reader->delimiter != '\t')))
    return 1;
  return end - at >= 2 && memcmp(at, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

static csv_field read_bare(csv_reader *reader) {
  const char *start = reader->next, *at = start;
  while (!ends_field(reader, at))
    at++;
  reader->next = at;
  for (;;) {
    if (at > start && blank_at(reader, at - 1, at))
      at -= 1;
    else if (at - start >= 2 && blank_at(reader, at - 2, at) == 2)
      at -= 2;
    else
      return (csv_field){start, (size_t)(at - start)};
  }
}

/* Leaves the field's text NULL, as reader->quoted may still move. */
static bool read_quoted(csv_reader *reader, csv_field *field) {
  size_t before = reader->quoted.length;
  const char *at = reader->next + 1;
  for (;; at++) {
    if (at == reader->end)
      return false;
    bool more = at + 1 < reader->end;
    if (*at == '"' && !(more && at[1] == '"'))
      break;
    if (*at == '"' || (*at == '\r' && more && at[1] == '\n'))
      at++;
    text_add_char(&reader->quoted, *at);
  }
  reader->next = at + 1;
  csv_field rest = read_bare(reader);
  text_add(&reader->quoted, rest.text, rest.length);
  *field = (csv_field){NULL, reader->quoted.length - before};
  return true;
}

static void finish_fields(csv_reader *reader) {
  size_t offset = 0;
  for (csv_field *field = reader->fields; field < reader->fields + reader->count; field++) {
    if (!field->text) {
      field->text = field->length ? reader->quoted.data + offset : "";
      offset += field->length;
    }
    if (field->length && field->text[0] == '\'' && needs_guard(field->text, field->length))
      *field = (csv_field){field->text + 1, field->length - 1};
  }
}

static csv_status read_line(csv_reader *reader) {
  reader->row++;
  reader->count = reader->quoted.length = 0;
  for (size_t seen = 0;; reader->next++) {
    if (seen == CSV_MAX_FIELDS)
      return CSV_TOO_WIDE;
    csv_field *field = &reader->fields[seen++];
    for (size_t blank = 0; (blank = blank_at(reader, reader->next, reader->end));)
      reader->next += blank;
    if (reader->next == reader->end || *reader->next != '"')
      *field = read_bare(reader);
    else if (!read_quoted(reader, field))
      return CSV_OPEN_QUOTE;
    if (field->length > 0)
      reader->count = seen;
    if (reader->next == reader->end || is_line_end(*reader->next))
      break;
  }
  if (reader->next < reader->end && *reader->next == '\r')
    reader->next++;
  if (reader->next < reader->end && *reader->next == '\n')
    reader->next++;
  if (reader->quoted.failed)
    return CSV_NO_MEMORY;
  finish_fields(reader);
  return CSV_RECORD;
}

csv_status csv_read(csv_reader *reader) {
  while (reader->next < reader->end) {
    csv_status status = read_line(reader);
    if (status != CSV_RECORD || reader->count > 0)
      return status;
  }
  return CSV_END;
}

const char *csv_problem(csv_status status) {
  if (status == CSV_OPEN_QUOTE)
    return "a quote is opened and never closed";
  return status == CSV_TOO_WIDE ? "more than 16384 columns" : "out of memory";
}

static bool needs_quotes(const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    if (text[i] == ',' || text[i] == ';' || text[i] == '\t' || text[i] == '"' ||
        is_line_end(text[i]))
      return true;
  return length > 0 && (text[0] == ' ' || text[length - 1] == ' ');
}

void csv_write_text(text_buffer *out, const char *text, size_t length) {
  bool quote = needs_quotes(text, length);
  if (quote)
    text_add_char(out, '"');
  if (needs_guard(text, length) && cell_parse(text, length, true).type == CELL_TEXT)
    text_add_char(out, '\'');
  if (!quote) {
    text_add(out, text, length);
    return;
  }
  for (const char *inner = NULL; (inner = memchr(text, '"', length)); text = inner + 1) {
    text_add(out, text, (size_t)(inner - text) + 1);
    text_add_char(out, '"');
    length -= (size_t)(inner - text) + 1;
  }
  text_add(out, text, length);
  text_add_char(out, '"');
}

void csv_write_cell(text_buffer *out, const cell *value) {
  char number[CELL_NUMBER_SIZE];
  if (value->type == CELL_TEXT)
    csv_write_text(out, value->text, value->length);
  else if (value->type != CELL_EMPTY)
    text_add(out, number, cell_format(value, number));
}
