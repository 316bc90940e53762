/* A module is replaced whole as it loads, by FOLDER/KEY.cubin. One function alone can't be, as it
 * would get variables of its own. */
#include "inject/recorder.h"

#include <dirent.h>
#include <stdlib.h>

typedef struct {
  char *path;
  const char *key; /* the end of its path */
  bytes code;
} replacement;

static replacement *replacements; /* an stb_ds array, which lasts as the driver loads lazily */

void swap_start(const char *folder) {
  DIR *listing = opendir(folder);
  if (!listing) {
    note("problem", "the tuned code can't be read: %m");
    return;
  }
  for (const struct dirent *entry; (entry = readdir(listing));) {
    replacement each = {0};
    if (!strstr(entry->d_name, ".cubin") ||
        asprintf(&each.path, "%s/%s", folder, entry->d_name) < 0)
      continue;
    each.key = each.path + strlen(folder) + 1;
    each.code = read_whole_file(each.path);
    if (each.code.data)
      arrput(replacements, each);
    else
      free(each.path);
  }
  closedir(listing);
}

/* A key begins with the size, so most images aren't hashed. */
static const replacement *replacement_for(bytes image) {
  for (ptrdiff_t i = 0; i < arrlen(replacements); i++) {
    if (strtoull(replacements[i].key, NULL, 10) != image.size)
      continue;
    image_key key = image_key_of(image);
    if (strncmp(replacements[i].key, key.text, strlen(key.text)) == 0) {
      note("swapped", "%s", key.text);
      return &replacements[i];
    }
  }
  return NULL;
}

static void swap_image(const void **image) {
  const replacement *found = replacement_for(image_bytes(*image));
  if (found)
    *image = found->code.data;
}

static void swap_file(const char **path) {
  bytes contents = read_whole_file(*path);
  const replacement *found = replacement_for(image_bytes(contents.data));
  if (found)
    *path = found->path;
  free((void *)contents.data);
}

/* CUPTI doesn't promise that the driver sees a changed parameter, so occlua checks the registers of
 * what then ran. */
void swap_on_load(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  if (arrlen(replacements) == 0)
    return;
  switch (id) {
  case CALL(cuLibraryLoadData):
    swap_image(&PARAMETERS(cuLibraryLoadData, call)->code);
    break;
  case CALL(cuLibraryLoadFromFile):
    swap_file(&PARAMETERS(cuLibraryLoadFromFile, call)->fileName);
    break;
  case CALL(cuModuleLoad):
    swap_file(&PARAMETERS(cuModuleLoad, call)->fname);
    break;
  default: /* the others begin alike */
    swap_image(&PARAMETERS(cuModuleLoadData, call)->image);
  }
}
