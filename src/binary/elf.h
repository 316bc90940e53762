/* Sections and symbols of a 64-bit, little-endian ELF file. Functions that can fail return the
 * problem in words, and NULL when there is none. */
#ifndef BINARY_ELF_H
#define BINARY_ELF_H

#include "binary/bytes.h"

#include <elf.h>

typedef struct {
  bytes image, section_headers, section_names;
  Elf64_Ehdr header;
  size_t section_count;
} elf_file;

typedef struct {
  Elf64_Shdr header;
  const char *name;
} elf_section;

const char *elf_open(bytes image, elf_file *file);
const char *elf_section_at(const elf_file *file, size_t index, elf_section *section);
const char *elf_contents(const elf_file *file, const elf_section *section, bytes *contents);

/* The contents of a string table, for elf_string. */
const char *elf_strings(const elf_file *file, size_t index, bytes *strings);

/* The string at `offset`, or "" if that is outside the table. */
const char *elf_string(bytes strings, size_t offset);

#endif
