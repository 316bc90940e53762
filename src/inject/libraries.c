#include "inject/recorder.h"

#include <dlfcn.h>
#include <stdlib.h>

library_functions api;

/* Two CUPTIs in one process disturb each other, so one that the program has loaded comes first. */
static void *open_cupti(void) {
  static const char *const names[] = {"libcupti.so.13", "libcupti.so.12"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    void *loaded = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    if (loaded)
      return loaded;
  }
  const char *path = getenv("OCCLUA_CUPTI");
  return dlopen(path ? path : names[0], RTLD_NOW);
}

static bool find(void *library, const char *name, void **function) {
  *function = dlsym(library, name);
  if (!*function)
    note("problem", "the driver or CUPTI is too old: it lacks %s", name);
  return *function != NULL;
}

bool libraries_open(void) {
  void *cupti = open_cupti();
  void *driver = cupti ? dlopen("libcuda.so.1", RTLD_NOW) : NULL;
  if (!driver) {
    note("problem", "%s couldn't be opened: %s", cupti ? "the driver" : "CUPTI", dlerror());
    return false;
  }
#define FIND_IN_CUPTI(name) find(cupti, #name, (void **)&api.name) &&
#define FIND_IN_DRIVER(name) find(driver, #name, (void **)&api.name) &&
  return CUPTI_FUNCTIONS(FIND_IN_CUPTI) DRIVER_FUNCTIONS(FIND_IN_DRIVER) true;
}

bool cupti_succeeded(CUptiResult result, const char *doing) {
  if (result == CUPTI_SUCCESS)
    return true;
  const char *name = "an unknown error";
  (void)api.cuptiGetResultString(result, &name);
  note("problem", "CUPTI refused %s: %s", doing, name);
  return false;
}

const char *driver_error_name(CUresult result) {
  const char *name = NULL;
  return api.cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

const char *function_symbol(void *function) {
  const char *symbol = NULL;
  if (api.cuFuncGetName(&symbol, function) == CUDA_SUCCESS ||
      api.cuKernelGetName(&symbol, function) == CUDA_SUCCESS)
    return symbol;
  return NULL;
}
