#include "profile/library.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { DRIVER_API_VERSION = 12000 };

cupti_functions cupti;

/* CUPTI opens its other libraries by name alone, which fails outside the loader's path, as in a
 * wheel, unless they are loaded already. */
static void open_beside(const char *path, const char *name) {
  const char *end = strrchr(path, '/');
  char beside[PATH_MAX];
  if (end && snprintf(beside, sizeof beside, "%.*s/%s", (int)(end - path), path, name) <
                 (int)sizeof beside)
    (void)dlopen(beside, RTLD_NOW | RTLD_LOCAL);
}

const char *cupti_open(const char *path) {
  static bool is_open;
  if (is_open)
    return NULL;
  open_beside(path, "libnvperf_host.so");
  open_beside(path, "libnvperf_target.so");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return dlerror();
  bool complete = true;
#define LOOK_UP(name) complete &= (*(void **)&cupti.name = dlsym(library, #name)) != NULL;
  CUPTI_FUNCTIONS(LOOK_UP)
  CUPTI_HOST_FUNCTIONS(LOOK_UP)
  is_open = complete;
  return complete ? NULL : "this CUPTI is older than 12.6";
}

const char *cupti_error_name(CUptiResult error) {
  const char *name = NULL;
  if (cupti.cuptiGetResultString(error, &name) != CUPTI_SUCCESS || !name)
    return "CUPTI_ERROR_UNKNOWN";
  return name;
}

CUptiResult cupti_context(int gpu, CUcontext *context) {
  __typeof__(cuCtxGetCurrent) *get_current = NULL;
  if (cudaSetDevice(gpu) != cudaSuccess ||
      cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_current, DRIVER_API_VERSION,
                                       cudaEnableDefault, NULL) != cudaSuccess ||
      !get_current || get_current(context) != CUDA_SUCCESS)
    return CUPTI_ERROR_INVALID_CONTEXT;
  return CUPTI_SUCCESS;
}
