/* As much of the driver and of CUPTI as the recorder calls, so that it runs where there is no GPU.
 * A Lua script plays the program: device memory is the host's, and a launch calls a function. */
#include <cupti.h>
#include <dlfcn.h>
#include <elf.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST = 64, MOST_CALLS = 2048, MOST_RECORDS = 4096 };

struct CUmod_st {
  struct {
    char symbol[MOST];
    void *memory;
    size_t size;
  } variables[MOST];
  int variable_count;
};

struct CUfunc_st {
  CUmodule module;
  char symbol[4 * MOST];
  int registers;
  size_t parameter_sizes[MOST], parameter_count;
};

static CUpti_CallbackFunc callback;
static uint8_t is_enabled[MOST_CALLS];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_ActivityKernel9 records[MOST_RECORDS];
static size_t record_count, dropped;

/* CUPTI */

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *data) {
  (void)subscriber;
  (void)data;
  callback = function;
  return getenv("FAKE_HAS_PROFILER") ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                     : CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  (void)subscriber;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
    is_enabled[id] = (uint8_t)enable;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  (void)kind;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  complete_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record) {
  uint8_t *next = *record ? (uint8_t *)*record + sizeof *records : buffer;
  *record = (CUpti_Activity *)next;
  return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
  (void)context;
  (void)stream;
  *count = dropped;
  dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  (void)flags;
  uint8_t *buffer = NULL;
  size_t size = 0, most = 0;
  pthread_mutex_lock(&lock);
  request_buffer(&buffer, &size, &most);
  memcpy(buffer, records, record_count * sizeof *records);
  complete_buffer(NULL, 0, buffer, size, record_count * sizeof *records);
  record_count = 0;
  pthread_mutex_unlock(&lock);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name) {
  (void)result;
  *name = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
  return CUPTI_SUCCESS;
}

/* The driver. What always succeeds or fails, and gives nothing, has one body under many names. */

static CUresult succeed(void) {
  return CUDA_SUCCESS;
}
static CUresult refuse(void) {
  return CUDA_ERROR_NOT_FOUND;
}
#define ALIAS(name, body) CUresult fake_##name(void) __asm__(#name) __attribute__((alias(#body)));
ALIAS(cuCtxSynchronize, succeed)
ALIAS(cuCtxGetDevice, succeed)
ALIAS(cuFuncLoad, succeed)
ALIAS(cuGetErrorName, refuse)
ALIAS(cuKernelGetName, refuse)
ALIAS(cuKernelGetFunction, refuse)
ALIAS(cuMemGetAddressRange_v2, refuse)

CUresult cuDeviceGetCount(int *count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  (void)device;
  strncpy(name, "Stand-in", (size_t)size);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  (void)device;
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    *value = 132;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
  *name = function->symbol;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
  *module = function->module;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? function->registers : -1;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
  *offset = 8 * index;
  *size = function->parameter_sizes[index];
  return index < function->parameter_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                              const char *symbol) {
  for (int i = 0; i < module->variable_count; i++)
    if (strcmp(module->variables[i].symbol, symbol) == 0) {
      *address = (uintptr_t)module->variables[i].memory;
      *size = module->variables[i].size;
      return CUDA_SUCCESS;
    }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags) {
  (void)flags;
  *memory = malloc(size);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *memory) {
  free(memory);
  return CUDA_SUCCESS;
}

static void *at(uint64_t address) {
  return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  memcpy(at(to), at(from), size);
  return CUDA_SUCCESS;
}

/* What the script calls */

static void announce(CUpti_CallbackId id, CUpti_ApiCallbackSite site, void *parameters) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData call = {
      .callbackSite = site, .functionParams = parameters, .functionReturnValue = &result};
  if (is_enabled[id])
    callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

static void announce_resource(CUpti_CallbackId id, void *descriptor) {
  CUpti_ResourceData resource = {.resourceDescriptor = descriptor};
  if (callback && !getenv("FAKE_HAS_PROFILER"))
    callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

/* Lua owns what lasts, so that nothing leaks. */
static void *lasting(lua_State *L, size_t size) {
  enum { ALIGNMENT = 256 };
  char *memory = memset(lua_newuserdatauv(L, size + 2 * ALIGNMENT, 0), 0, size + 2 * ALIGNMENT);
  (void)luaL_ref(L, LUA_REGISTRYINDEX);
  return memory + ALIGNMENT - (uintptr_t)memory % ALIGNMENT;
}

static int push_address(lua_State *L, const void *memory) {
  lua_pushinteger(L, (lua_Integer)(uintptr_t)memory);
  return 1;
}

static void *check_address(lua_State *L, int index) {
  return at((uint64_t)luaL_checkinteger(L, index));
}

/* start() */
static int start(lua_State *L) {
  (void)L;
  const char *path = getenv("CUDA_INJECTION64_PATH");
  void *recorder = path ? dlopen(path, RTLD_NOW) : NULL;
  int (*initialize)(void) = NULL;
  if (recorder && (*(void **)&initialize = dlsym(recorder, "InitializeInjection")))
    initialize();
  announce_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
  return 0;
}

/* load(image, its cubin) -> a module, and the cubin that was loaded */
static int load(lua_State *L) {
  CUmodule module = lasting(L, sizeof *module);
  const char *image = luaL_checkstring(L, 1);
  cuModuleLoadData_params parameters = {&module, image};
  CUpti_ModuleResourceData loaded = {0};
  loaded.pCubin = luaL_checklstring(L, 2, &loaded.cubinSize);
  announce(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, CUPTI_API_ENTER, &parameters);
  if (parameters.image != image) {
    const Elf64_Ehdr *header = parameters.image;
    loaded.pCubin = parameters.image;
    loaded.cubinSize = header->e_phoff + (size_t)header->e_phnum * header->e_phentsize;
  }
  announce_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, &loaded);
  announce(CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData, CUPTI_API_EXIT, &parameters);
  push_address(L, module);
  lua_pushlstring(L, loaded.pCubin, loaded.cubinSize);
  return 2;
}

/* variable(module, symbol, size) -> its address */
static int variable(lua_State *L) {
  CUmodule module = check_address(L, 1);
  int i = module->variable_count++;
  strncpy(module->variables[i].symbol, luaL_checkstring(L, 2), MOST - 1);
  module->variables[i].size = (size_t)luaL_checkinteger(L, 3);
  module->variables[i].memory = lasting(L, module->variables[i].size);
  return push_address(L, module->variables[i].memory);
}

/* allocate(size, is_managed) -> its address */
static int allocate(lua_State *L) {
  size_t size = (size_t)luaL_checkinteger(L, 1);
  CUpti_CallbackId id = lua_toboolean(L, 2) ? CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged
                                            : CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2;
  CUdeviceptr address = (uintptr_t)lasting(L, size);
  announce(id, CUPTI_API_EXIT, &(cuMemAlloc_v2_params){&address, size});
  return push_address(L, at(address));
}

/* read(address, size) -> bytes */
static int read_memory(lua_State *L) {
  lua_pushlstring(L, check_address(L, 1), (size_t)luaL_checkinteger(L, 2));
  return 1;
}

/* write(address, bytes) */
static int write_memory(lua_State *L) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 2, &size);
  memcpy(check_address(L, 1), bytes, size);
  return 0;
}

static void add_record(CUpti_ActivityKernel9 record) {
  pthread_mutex_lock(&lock);
  if (record_count < MOST_RECORDS && !getenv("FAKE_DROPS_RECORDS"))
    records[record_count++] = record;
  else
    dropped++;
  pthread_mutex_unlock(&lock);
}

/* launch(module, symbol, registers, grid, block, arguments, is_in_graph, body); body gives the
 * microseconds that it took */
static int launch(lua_State *L) {
  CUfunction function = lasting(L, sizeof *function);
  function->module = check_address(L, 1);
  strncpy(function->symbol, luaL_checkstring(L, 2), sizeof function->symbol - 1);
  function->registers = (int)luaL_checkinteger(L, 3);
  unsigned grid = (unsigned)luaL_checkinteger(L, 4), block = (unsigned)luaL_checkinteger(L, 5);
  void *arguments[MOST];
  function->parameter_count = lua_rawlen(L, 6);
  for (size_t i = 0; i < function->parameter_count; i++) {
    lua_rawgeti(L, 6, (lua_Integer)i + 1);
    arguments[i] = (void *)lua_tolstring(L, -1, &function->parameter_sizes[i]);
    lua_pop(L, 1);
  }
  cuLaunchKernel_params parameters = {function, grid, 1, 1, block, 1, 1, .kernelParams = arguments};
  CUpti_CallbackId id = lua_toboolean(L, 7) ? CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch
                                            : CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
  announce(id, CUPTI_API_ENTER, &parameters);
  lua_settop(L, 8);
  lua_call(L, 0, 1);
  announce(id, CUPTI_API_EXIT, &parameters);
  add_record((CUpti_ActivityKernel9){
      .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
      .name = function->symbol,
      .start = 1,
      .end = 1 + (uint64_t)(1e3 * lua_tonumber(L, -1)),
      .registersPerThread = (uint16_t)(function->registers < 16 ? 16 : function->registers),
      .gridX = (int)grid,
      .gridY = 1,
      .gridZ = 1,
      .blockX = (int)block,
      .blockY = 1,
      .blockZ = 1,
      .graphId = (uint32_t)lua_toboolean(L, 7)});
  return 0;
}

/* synchronize() */
static int synchronize(lua_State *L) {
  (void)L;
  announce(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, CUPTI_API_EXIT, NULL);
  return 0;
}

/* end_abruptly() */
static int end_abruptly(lua_State *L) {
  (void)L;
  _exit(0);
}

int luaopen_fake_cuda(lua_State *L) {
  static const luaL_Reg functions[] = {{"start", start},
                                       {"load", load},
                                       {"variable", variable},
                                       {"allocate", allocate},
                                       {"read", read_memory},
                                       {"write", write_memory},
                                       {"launch", launch},
                                       {"synchronize", synchronize},
                                       {"end_abruptly", end_abruptly},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
