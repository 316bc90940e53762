#include "binary/elf.h"

const char *elf_string(bytes strings, size_t offset) {
  return offset < strings.size ? (const char *)strings.data + offset : "";
}

const char *elf_section_at(const elf_file *file, size_t index, elf_section *section) {
  if (!bytes_copy(file->section_headers, index * sizeof(Elf64_Shdr), &section->header,
                  sizeof(Elf64_Shdr)))
    return "it refers to an ELF section that doesn't exist";
  section->name = elf_string(file->section_names, section->header.sh_name);
  return NULL;
}

const char *elf_contents(const elf_file *file, const elf_section *section, bytes *contents) {
  const Elf64_Shdr *header = &section->header;
  if (header->sh_type == SHT_NOBITS)
    *contents = (bytes){file->image.data, 0};
  else if (!bytes_slice(file->image, header->sh_offset, header->sh_size, contents))
    return "an ELF section runs past the end";
  return NULL;
}

const char *elf_strings(const elf_file *file, size_t index, bytes *strings) {
  elf_section section;
  const char *problem = elf_section_at(file, index, &section);
  if (problem || (problem = elf_contents(file, &section, strings)))
    return problem;
  /* With a final zero, every offset in the table starts a terminated string. */
  if (strings->size > 0 && strings->data[strings->size - 1] != 0)
    return "an ELF string table isn't terminated";
  return NULL;
}

const char *elf_open(bytes image, elf_file *file) {
  *file = (elf_file){.image = image};
  const Elf64_Ehdr *header = &file->header;
  if (!bytes_start_with(image, ELFMAG))
    return "it isn't an ELF file";
  if (!bytes_copy(image, 0, &file->header, sizeof file->header))
    return "the ELF header is cut short";
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
    return "it isn't 64-bit, little-endian ELF";
  if (header->e_shoff == 0 || header->e_shentsize != sizeof(Elf64_Shdr))
    return "it has no ELF section table";

  /* Counts too large for the file header are kept in the first section's. */
  Elf64_Shdr first;
  const char *cut = "the ELF section table runs past the end";
  if (!bytes_copy(image, header->e_shoff, &first, sizeof first))
    return cut;
  uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
  if (count > image.size / sizeof first ||
      !bytes_slice(image, header->e_shoff, count * sizeof first, &file->section_headers))
    return cut;
  file->section_count = (size_t)count;

  bytes names;
  const char *problem = elf_strings(
      file, header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx, &names);
  if (!problem)
    file->section_names = names;
  return problem;
}
