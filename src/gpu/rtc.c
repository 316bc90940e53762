#include "gpu/rtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
  X(nvrtcVersion)                                                                                  \
  X(nvrtcGetErrorString)                                                                           \
  X(nvrtcGetNumSupportedArchs)                                                                     \
  X(nvrtcGetSupportedArchs)                                                                        \
  X(nvrtcCreateProgram)                                                                            \
  X(nvrtcDestroyProgram)                                                                           \
  X(nvrtcAddNameExpression)                                                                        \
  X(nvrtcCompileProgram)                                                                           \
  X(nvrtcGetProgramLogSize)                                                                        \
  X(nvrtcGetProgramLog)                                                                            \
  X(nvrtcGetPTXSize)                                                                               \
  X(nvrtcGetPTX)                                                                                   \
  X(nvrtcGetCUBINSize)                                                                             \
  X(nvrtcGetCUBIN)

#define DECLARE(name) __typeof__(name) *(name);
static struct { NVRTC_FUNCTIONS(DECLARE) } api;
static bool is_open;

/* NVRTC opens its built-ins by name alone, which fails outside the loader's path, as in a wheel,
 * unless they are loaded already. */
static void open_builtins(const char *beside) {
  const char *name = strrchr(beside, '/');
  char path[PATH_MAX];
  int major = 0, minor = 0;
  rtc_version(&major, &minor);
  if (name && snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(name - beside),
                       beside, major, minor) < (int)sizeof path)
    (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *rtc_open(const char *path) {
  if (is_open)
    return NULL;
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return dlerror();
  bool complete = true;
#define LOOK_UP(name) complete &= (*(void **)&api.name = dlsym(library, #name)) != NULL;
  NVRTC_FUNCTIONS(LOOK_UP)
  is_open = complete;
  if (complete) {
    open_builtins(path);
    return NULL;
  }
  dlclose(library);
  return "this NVRTC is older than 11.2";
}

bool rtc_is_open(void) {
  return is_open;
}

void rtc_version(int *major, int *minor) {
  if (api.nvrtcVersion(major, minor) != NVRTC_SUCCESS)
    *major = *minor = 0;
}

int rtc_architectures(int *architectures, int most) {
  int count = 0;
  bool listed = api.nvrtcGetNumSupportedArchs(&count) == NVRTC_SUCCESS && count <= most &&
                api.nvrtcGetSupportedArchs(architectures) == NVRTC_SUCCESS;
  return listed ? count : 0;
}

static void keep_log(rtc_output *output) {
  size_t size = 0;
  if (api.nvrtcGetProgramLogSize(output->program, &size) != NVRTC_SUCCESS ||
      !(output->log = calloc(size + 1, 1)))
    return;
  (void)api.nvrtcGetProgramLog(output->program, output->log);
  size_t kept = 0; /* a NUL stands between ptxas's figures and its errors */
  for (size_t i = 0; i < size; i++)
    if (output->log[i])
      output->log[kept++] = output->log[i];
  output->log[kept] = 0;
}

/* Some flags, such as those for link-time optimization, leave none. */
static void keep_ptx(rtc_output *output) {
  size_t size = 0;
  if (api.nvrtcGetPTXSize(output->program, &size) == NVRTC_SUCCESS && size > 1 &&
      (output->ptx = calloc(size + 1, 1)))
    (void)api.nvrtcGetPTX(output->program, output->ptx);
}

static nvrtcResult keep_image(rtc_output *output) {
  nvrtcResult result = api.nvrtcGetCUBINSize(output->program, &output->image_size);
  if (result != NVRTC_SUCCESS)
    return result;
  output->image = malloc(output->image_size + 1);
  return output->image ? api.nvrtcGetCUBIN(output->program, output->image)
                       : NVRTC_ERROR_OUT_OF_MEMORY;
}

const char *rtc_compile(const rtc_request *request, rtc_output *output) {
  nvrtcProgram program = NULL;
  nvrtcResult result =
      api.nvrtcCreateProgram(&program, request->source, request->name, request->header_names.count,
                             request->header_texts.items, request->header_names.items);
  output->program = program;
  for (int i = 0; result == NVRTC_SUCCESS && i < request->expressions.count; i++)
    result = api.nvrtcAddNameExpression(program, request->expressions.items[i]);
  if (result == NVRTC_SUCCESS) {
    result = api.nvrtcCompileProgram(program, request->options.count, request->options.items);
    keep_log(output);
  }
  if (result == NVRTC_SUCCESS) {
    keep_ptx(output);
    result = keep_image(output);
  }
  return result == NVRTC_SUCCESS ? NULL : api.nvrtcGetErrorString(result);
}

void rtc_release(rtc_output *output) {
  nvrtcProgram program = output->program;
  if (program)
    (void)api.nvrtcDestroyProgram(&program);
  free(output->log);
  free(output->image);
  free(output->ptx);
  *output = (rtc_output){0};
}
