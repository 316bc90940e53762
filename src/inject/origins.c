#include "binary/cubin.h"
#include "inject/recorder.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A library or a module has its own image, and a kernel or a function that of what it was got
 * from. */
static struct {
  void *key;
  bytes value;
} * images;
static bytes *cubins; /* an stb_ds array of those that hold a wanted kernel */

static bytes copy_of(bytes original) {
  void *copy = original.size > 0 ? malloc(original.size) : NULL;
  if (!copy)
    return (bytes){0};
  return (bytes){memcpy(copy, original.data, original.size), original.size};
}

static void set_image(void *handle, bytes image) {
  pthread_mutex_lock(&lock);
  hmput(images, handle, image);
  pthread_mutex_unlock(&lock);
}

bytes origins_image(void *handle) {
  pthread_mutex_lock(&lock);
  bytes image = hmget(images, handle);
  pthread_mutex_unlock(&lock);
  return image;
}

/* An image that is a part of the program's own files stays where it is. */
static void add_image(void *handle, const void *passed) {
  bytes image = image_bytes(passed);
  Dl_info file;
  if (is_cubin(image) && !wanted_is_in(image))
    set_image(handle, (bytes){0});
  else
    set_image(handle, dladdr(image.data, &file) ? image : copy_of(image));
}

static void add_file(void *handle, const char *path) {
  bytes contents = read_whole_file(path);
  add_image(handle, contents.data);
  free((void *)contents.data);
}

void origins_on_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  switch (id) {
  case CALL(cuLibraryLoadData):
    add_image(*PARAMETERS(cuLibraryLoadData, call)->library,
              PARAMETERS(cuLibraryLoadData, call)->code);
    break;
  case CALL(cuLibraryLoadFromFile):
    add_file(*PARAMETERS(cuLibraryLoadFromFile, call)->library,
             PARAMETERS(cuLibraryLoadFromFile, call)->fileName);
    break;
  case CALL(cuModuleLoad):
    add_file(*PARAMETERS(cuModuleLoad, call)->module, PARAMETERS(cuModuleLoad, call)->fname);
    break;
  case CALL(cuLibraryGetKernel): {
    const cuLibraryGetKernel_params *given = call->functionParams;
    set_image(*given->pKernel, origins_image(given->library));
    break;
  }
  case CALL(cuLibraryGetModule): {
    const cuLibraryGetModule_params *given = call->functionParams;
    set_image(*given->pMod, origins_image(given->library));
    break;
  }
  case CALL(cuKernelGetFunction): {
    const cuKernelGetFunction_params *given = call->functionParams;
    set_image(*given->pFunc, origins_image(given->kernel));
    break;
  }
  default: /* the other calls that load begin alike */
    add_image(*PARAMETERS(cuModuleLoadData, call)->module,
              PARAMETERS(cuModuleLoadData, call)->image);
  }
}

void origins_add_cubin(bytes image) {
  if (!wanted_is_in(image))
    return;
  pthread_mutex_lock(&lock);
  arrput(cubins, copy_of(image));
  pthread_mutex_unlock(&lock);
}

static bool has_kernel(bytes image, const char *symbol, int registers) {
  cubin code = {0};
  bool has_it = false;
  if (!cubin_read(image, &code))
    for (size_t i = 0; i < code.kernel_count; i++)
      has_it |=
          strcmp(code.kernels[i].symbol, symbol) == 0 && code.kernels[i].registers == registers;
  cubin_free(&code);
  return has_it;
}

bytes origins_cubin(const char *symbol, int registers) {
  bytes latest = {0};
  pthread_mutex_lock(&lock);
  for (ptrdiff_t i = 0; i < arrlen(cubins); i++)
    if (has_kernel(cubins[i], symbol, registers))
      latest = cubins[i];
  pthread_mutex_unlock(&lock);
  return latest;
}
