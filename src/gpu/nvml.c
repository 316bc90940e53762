#include "gpu/nvml.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

enum { NVML_SUCCESS = 0, BUS_ID_SIZE = 32 };

/* The few functions that are used. NVIDIA's wheels have no header for them. */
static struct {
  int (*initialize)(void);
  int (*device_by_bus_id)(const char *bus_id, void **device);
  int (*clock_reasons)(void *device, unsigned long long *reasons);
} api;

static bool open_library(void) {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return false;
  *(void **)&api.initialize = dlsym(library, "nvmlInit_v2");
  *(void **)&api.device_by_bus_id = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
  *(void **)&api.clock_reasons = dlsym(library, "nvmlDeviceGetCurrentClocksEventReasons");
  return api.initialize && api.device_by_bus_id && api.clock_reasons &&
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

bool nvml_clock_reasons(int index, uint64_t *reasons) {
  static int latest_index = -1;
  static void *device;
  if (index != latest_index)
    device = find_device(index);
  latest_index = index;
  unsigned long long bits = 0;
  if (!device || api.clock_reasons(device, &bits) != NVML_SUCCESS)
    return false;
  *reasons = bits;
  return true;
}
