#include "inject/recorder.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The first call comes while the recorder starts, before any other thread can. A process's number
 * alone may be used again, as after an exec. */
void own_path(char path[PATH_MAX], const char *extension) {
  static char stem[PATH_MAX - 16];
  if (!stem[0]) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    (void)snprintf(stem, sizeof stem, "%s/%d-%ld", getenv("OCCLUA_RECORDS"), getpid(), now.tv_nsec);
  }
  (void)snprintf(path, PATH_MAX, "%s.%s", stem, extension);
}

void note(const char *key, const char *format, ...) {
  char path[PATH_MAX], text[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  own_path(path, "notes");
  FILE *file = fopen(path, "ae");
  if (!file)
    return;
  (void)fprintf(file, "{\"%s\": ", key);
  put_text(file, text);
  (void)fputs("}\n", file);
  (void)fclose(file);
}

/* Symbols and the driver's names are ASCII. In other text, what JSON would escape is replaced. */
void put_text(FILE *file, const char *text) {
  (void)fputc('"', file);
  for (; *text; text++) {
    bool is_plain = *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\';
    (void)fputc(is_plain ? *text : '?', file);
  }
  (void)fputc('"', file);
}

void put_sides(FILE *file, const char *key, const unsigned sides[3]) {
  (void)fprintf(file, ", \"%s\": [%u, %u, %u]", key, sides[0], sides[1], sides[2]);
}

void put_card(FILE *file, CUdevice device) {
  char name[256] = "";
  int major = 0, minor = 0, sm_count = 0;
  (void)api.cuDeviceGetName(name, sizeof name - 1, device);
  (void)api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  (void)api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  (void)api.cuDeviceGetAttribute(&sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  (void)fputs("\"card\": ", file);
  put_text(file, name);
  (void)fprintf(file, ", \"cc\": \"%d.%d\", \"sm_count\": %d", major, minor, sm_count);
}

bool close_written(FILE *file) {
  bool was_written = !ferror(file);
  return fclose(file) == 0 && was_written;
}
