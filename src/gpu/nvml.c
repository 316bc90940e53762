#include "gpu/nvml.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

enum { NVML_SUCCESS = 0, BUS_ID_SIZE = 32 };

/* The power of this moment. That of nvmlDeviceGetPowerUsage lags by a second. */
enum { FIELD_OF_POWER = 186, TYPE_UNSIGNED_INT = 1 };

typedef struct {
  unsigned field, scope;
  long long timestamp, latency;
  int type, result;
  union {
    unsigned milliwatts;
    unsigned long long widest;
  } value;
} field_value;

/* The few functions that are used. NVIDIA's wheels have no header for them. */
static struct {
  int (*initialize)(void);
  int (*device_by_bus_id)(const char *bus_id, void **device);
  int (*clock_reasons)(void *device, unsigned long long *reasons);
  int (*field_values)(void *device, int count, field_value *values);
} api;

static bool open_library(void) {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return false;
  *(void **)&api.initialize = dlsym(library, "nvmlInit_v2");
  *(void **)&api.device_by_bus_id = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
  *(void **)&api.clock_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons");
  *(void **)&api.field_values = dlsym(library, "nvmlDeviceGetFieldValues");
  return api.initialize && api.device_by_bus_id && api.clock_reasons && api.field_values &&
         api.initialize() == NVML_SUCCESS;
}

/* NVML numbers the GPUs in its own way, so a GPU is found by its place on the bus. */
static void *find_device(int index) {
  static bool was_tried, is_open;
  if (!was_tried)
    is_open = open_library();
  was_tried = true;
  char bus_id[BUS_ID_SIZE];
  void *device = NULL;
  if (!is_open || cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, index) != cudaSuccess ||
      api.device_by_bus_id(bus_id, &device) != NVML_SUCCESS)
    return NULL;
  return device;
}

static void *device_of(int index) {
  static int latest_index = -1;
  static void *device;
  if (index != latest_index)
    device = find_device(index);
  latest_index = index;
  return device;
}

bool nvml_clock_reasons(int index, uint64_t *reasons) {
  void *device = device_of(index);
  unsigned long long bits = 0;
  if (!device || api.clock_reasons(device, &bits) != NVML_SUCCESS)
    return false;
  *reasons = bits;
  return true;
}

bool nvml_power(int index, double *watts) {
  void *device = device_of(index);
  field_value power = {.field = FIELD_OF_POWER};
  if (!device || api.field_values(device, 1, &power) != NVML_SUCCESS ||
      power.result != NVML_SUCCESS || power.type != TYPE_UNSIGNED_INT)
    return false;
  *watts = power.value.milliwatts / 1000.0;
  return true;
}
