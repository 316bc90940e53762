#include "inject/recorder.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static const uint32_t WRAPPER_MAGIC = 0x466243b1, FATBIN_MAGIC = 0xba55ed50;

typedef struct {
  uint32_t magic, version;
  const void *fatbin;
} fatbin_wrapper;

typedef struct {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t size;
} fatbin_header;

static bool starts_with(const void *image, uint32_t magic) {
  return memcmp(image, &magic, sizeof magic) == 0;
}

static size_t size_of_elf(const void *image) {
  Elf64_Ehdr header;
  memcpy(&header, image, sizeof header);
  size_t sections_end = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
  size_t segments_end = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
  return sections_end > segments_end ? sections_end : segments_end;
}

/* The driver's calls give no size, so it comes from the image's own headers. */
bytes image_bytes(const void *image) {
  if (!image)
    return (bytes){0};
  if (starts_with(image, WRAPPER_MAGIC))
    image = ((const fatbin_wrapper *)image)->fatbin;
  if (starts_with(image, FATBIN_MAGIC)) {
    fatbin_header header;
    memcpy(&header, image, sizeof header);
    return (bytes){image, header.header_size + header.size};
  }
  if (strncmp(image, ELFMAG, SELFMAG) == 0)
    return (bytes){image, size_of_elf(image)};
  return (bytes){image, strlen(image)}; /* PTX */
}

image_key image_key_of(bytes image) {
  image_key key;
  uint64_t hash = XXH3_64bits(image.data, image.size);
  (void)snprintf(key.text, sizeof key.text, "%zu-%016lx", image.size, hash);
  return key;
}

/* Empty if it can't be read. The caller owns the data, which ends with an extra zero. */
bytes read_whole_file(const char *path) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return (bytes){0};
  struct stat status;
  size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
  unsigned char *data = size > 0 ? calloc(size + 1, 1) : NULL;
  bool was_read = data && fread(data, 1, size, file) == size;
  (void)fclose(file);
  if (was_read)
    return (bytes){data, size};
  free(data);
  return (bytes){0};
}
