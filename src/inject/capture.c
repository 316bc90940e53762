/* Writes a launch's code and memory, and last launch.json, which has either all else or a
 * "problem". */
#include "binary/cubin.h"
#include "inject/recorder.h"

#include <stdatomic.h>

enum { MOST_PARAMETER_BYTES = 32768 };

typedef struct {
  size_t offset, size;
} parameter_place;

/* The capture that is under way. */
static struct {
  char folder[PATH_MAX - 32];
  launch shape;
  CUdevice device;
  int carveout;
  unsigned char parameters[MOST_PARAMETER_BYTES];
  parameter_place *places; /* an stb_ds array */
  image_key image;
  cubin code;
  snapshot memory;
  const char *problem;
} now;

static atomic_int textures;

void capture_on_texture(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  (void)id;
  (void)call;
  textures++;
}

/* The runtime passes a CUkernel where the driver's own callers pass a CUfunction. */
CUfunction launch_function(const launch *next) {
  CUfunction function = next->handle;
  CUmodule module = NULL;
  if (api.cuFuncGetModule(&module, function) != CUDA_SUCCESS &&
      api.cuKernelGetFunction(&function, next->handle) != CUDA_SUCCESS)
    return NULL;
  return api.cuFuncLoad(function) == CUDA_SUCCESS ? function : NULL;
}

static const char *path_of(const char *name) {
  static char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/%s", now.folder, name);
  return path;
}

static bool write_file(const char *name, bytes contents) {
  FILE *file = fopen(path_of(name), "wbe");
  if (!file)
    return false;
  (void)fwrite(contents.data, 1, contents.size, file);
  return close_written(file);
}

/* Some libraries pass all the parameters as one block. */
static bytes block_in(void **extra) {
  bytes block = {0};
  for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
    if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
      block.data = extra[1];
    else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
      block.size = *(const size_t *)extra[1];
  return block;
}

static bytes read_parameters(const launch *next, CUfunction function) {
  memset(now.parameters, 0, sizeof now.parameters);
  bytes block = block_in(next->extra);
  if (block.data && block.size <= sizeof now.parameters)
    memcpy(now.parameters, block.data, block.size);
  size_t offset = 0, size = 0, end = 0;
  for (size_t i = 0; api.cuFuncGetParamInfo(function, i, &offset, &size) == CUDA_SUCCESS; i++) {
    if (offset + size > sizeof now.parameters)
      break;
    if (next->arguments)
      memcpy(now.parameters + offset, next->arguments[i], size);
    arrput(now.places, ((parameter_place){offset, size}));
    end = offset + size;
  }
  return (bytes){now.parameters, end};
}

static const char *save_code(const launch *next, CUfunction function, CUmodule module) {
  int registers = 0;
  (void)api.cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function);
  bytes image = origins_image(next->handle);
  if (!image.data)
    image = origins_image(module);
  bytes code = is_cubin(image) ? image : origins_cubin(next->symbol, registers);
  if (!code.data || cubin_read(code, &now.code))
    return "its code wasn't seen as it was loaded";
  if (image.data)
    now.image = image_key_of(image);
  bool has_own_image = image.data && !is_cubin(image);
  if (!write_file("code.cubin", code) || (has_own_image && !write_file("image", image)))
    return "its code couldn't be written; is the disk full?";
  return NULL;
}

static void add_variables(CUmodule module) {
  for (size_t i = 0; i < now.code.variable_count; i++) {
    const char *symbol = now.code.variables[i].symbol;
    CUdeviceptr address = 0;
    size_t size = 0;
    if (api.cuModuleGetGlobal_v2(&address, &size, module, symbol) == CUDA_SUCCESS && size > 0)
      snapshot_add_variable(&now.memory, symbol, address, size);
  }
}

static const char *save_before(const launch *next, uint64_t most_size) {
  CUfunction function = launch_function(next);
  CUmodule module = NULL;
  if (!function || api.cuFuncGetModule(&module, function) != CUDA_SUCCESS)
    return "the driver doesn't tell of its function";
  (void)api.cuCtxGetDevice(&now.device);
  (void)api.cuFuncGetAttribute(&now.carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                               function);
  const char *problem = save_code(next, function, module);
  if (problem)
    return problem;
  if (!snapshot_open(&now.memory, most_size))
    return now.memory.problem;
  add_variables(module);
  snapshot_follow_parameters(&now.memory, read_parameters(next, function));
  return snapshot_save_before(&now.memory, path_of("before.bin")) ? NULL : now.memory.problem;
}

void capture_begin(const launch *next, const char *folder, uint64_t most_size) {
  memset(&now, 0, sizeof now);
  (void)snprintf(now.folder, sizeof now.folder, "%s", folder);
  now.shape = *next;
  now.carveout = -1;
  now.problem = save_before(next, most_size);
}

static void put_parameters(FILE *file) {
  (void)fputs(",\n\"parameters\": [", file);
  for (ptrdiff_t i = 0; i < arrlen(now.places); i++) {
    (void)fputs(i == 0 ? "\"" : ", \"", file);
    for (size_t at = 0; at < now.places[i].size; at++)
      (void)fprintf(file, "%02x", now.parameters[now.places[i].offset + at]);
    (void)fputc('"', file);
  }
  (void)fputc(']', file);
}

static void put_region(FILE *file, const region *each) {
  (void)fprintf(file, "{\"address\": %lu, \"size\": %lu, \"before\": \"%016lx\"",
                each->memory.address, each->memory.size, each->hash_before);
  if (each->has_changed)
    (void)fprintf(file, ", \"after\": \"%016lx\"", each->hash_after);
  if (each->memory.kind == MEMORY_HOST)
    (void)fputs(", \"on_host\": true", file);
  if (each->symbol) {
    (void)fputs(", \"symbol\": ", file);
    put_text(file, each->symbol);
  }
  (void)fputc('}', file);
}

static void put_launch(FILE *file) {
  (void)fputc('{', file);
  put_card(file, now.device);
  put_sides(file, "grid", now.shape.grid);
  put_sides(file, "block", now.shape.block);
  put_sides(file, "cluster", now.shape.cluster);
  (void)fprintf(file,
                ", \"dynamic_smem\": %u, \"carveout\": %d, \"cooperative\": %s, \"textures\": %d"
                ", \"image\": \"%s\"",
                now.shape.dynamic_smem, now.carveout, now.shape.is_cooperative ? "true" : "false",
                (int)textures, now.image.text);
  put_parameters(file);
  (void)fputs(",\n\"regions\": [", file);
  for (ptrdiff_t i = 0; i < arrlen(now.memory.regions); i++) {
    (void)fputs(i == 0 ? "\n" : ",\n", file);
    put_region(file, &now.memory.regions[i]);
  }
  (void)fputs("]}\n", file);
}

/* The memory goes first, to make room for the words where the disk is full. */
static void put_problem(void) {
  (void)remove(path_of("before.bin"));
  (void)remove(path_of("after.bin"));
  FILE *file = fopen(path_of("launch.json"), "we");
  if (!file)
    return;
  (void)fputs("{\"problem\": ", file);
  put_text(file, now.problem);
  (void)fputs("}\n", file);
  (void)fclose(file);
}

static const char *save_after(CUresult launched) {
  if (launched != CUDA_SUCCESS)
    return "the launch failed in the program";
  if (!snapshot_save_after(&now.memory, path_of("after.bin")))
    return now.memory.problem;
  FILE *file = fopen(path_of("launch.json"), "we");
  if (file)
    put_launch(file);
  return file && close_written(file) ? NULL : "it couldn't be written; is the disk full?";
}

void capture_end(CUresult launched) {
  if (!now.problem)
    now.problem = save_after(launched);
  if (now.problem)
    put_problem();
  snapshot_close(&now.memory);
  cubin_free(&now.code);
  arrfree(now.places);
}
