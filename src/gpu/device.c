/* GPUs and their memory. */
#include "gpu/gpu.h"

#include <cuda_runtime_api.h>
#include <string.h>

const char *gpu_error_name(int error) {
  return cudaGetErrorName((cudaError_t)error);
}

const char *gpu_error_text(int error) {
  return cudaGetErrorString((cudaError_t)error);
}

void gpu_versions(int *driver, int *runtime) {
  if (cudaDriverGetVersion(driver) != cudaSuccess)
    *driver = 0;
  *runtime = CUDART_VERSION;
}

int gpu_count(int *count) {
  return (int)cudaGetDeviceCount(count);
}

static const struct {
  const char *key;
  enum cudaDeviceAttr attribute;
} attributes[] = {
    {"major", cudaDevAttrComputeCapabilityMajor},
    {"minor", cudaDevAttrComputeCapabilityMinor},
    {"sm_count", cudaDevAttrMultiProcessorCount},
    {"warp_size", cudaDevAttrWarpSize},
    {"max_threads_per_sm", cudaDevAttrMaxThreadsPerMultiProcessor},
    {"max_blocks_per_sm", cudaDevAttrMaxBlocksPerMultiprocessor},
    {"max_threads_per_block", cudaDevAttrMaxThreadsPerBlock},
    {"registers_per_sm", cudaDevAttrMaxRegistersPerMultiprocessor},
    {"max_registers_per_block", cudaDevAttrMaxRegistersPerBlock},
    {"smem_per_sm", cudaDevAttrMaxSharedMemoryPerMultiprocessor},
    {"max_smem_per_block", cudaDevAttrMaxSharedMemoryPerBlock},
    {"max_smem_per_block_optin", cudaDevAttrMaxSharedMemoryPerBlockOptin},
    {"reserved_smem_per_block", cudaDevAttrReservedSharedMemoryPerBlock},
    {"max_block_x", cudaDevAttrMaxBlockDimX},
    {"max_block_y", cudaDevAttrMaxBlockDimY},
    {"max_block_z", cudaDevAttrMaxBlockDimZ},
    {"max_grid_x", cudaDevAttrMaxGridDimX},
    {"max_grid_y", cudaDevAttrMaxGridDimY},
    {"max_grid_z", cudaDevAttrMaxGridDimZ},
    {"l2_bytes", cudaDevAttrL2CacheSize},
    {"clock_khz", cudaDevAttrClockRate},
    {"memory_clock_khz", cudaDevAttrMemoryClockRate},
    {"memory_bus_bits", cudaDevAttrGlobalMemoryBusWidth},
};
enum { ATTRIBUTE_COUNT = sizeof attributes / sizeof *attributes };
_Static_assert(ATTRIBUTE_COUNT + 2 <= GPU_MAX_PROPERTIES, "room for the memory size and the end");

int gpu_describe(int index, gpu_properties *properties) {
  *properties = (gpu_properties){0};
  struct cudaDeviceProp described;
  cudaError_t error = cudaGetDeviceProperties(&described, index);
  if (error != cudaSuccess)
    return (int)error;
  memcpy(properties->name, described.name, sizeof properties->name - 1);
  for (size_t i = 0; error == cudaSuccess && i < ATTRIBUTE_COUNT; i++) {
    int value = 0;
    error = cudaDeviceGetAttribute(&value, attributes[i].attribute, index);
    properties->numbers[i].key = attributes[i].key;
    properties->numbers[i].value = value;
  }
  properties->numbers[ATTRIBUTE_COUNT].key = "memory_bytes";
  properties->numbers[ATTRIBUTE_COUNT].value = (int64_t)described.totalGlobalMem;
  return (int)error;
}

int gpu_select(int index) {
  return (int)cudaSetDevice(index);
}

int gpu_synchronize(void) {
  return (int)cudaDeviceSynchronize();
}

int gpu_reset(void) {
  return (int)cudaDeviceReset();
}

int gpu_memory(size_t *free_bytes, size_t *total_bytes) {
  return (int)cudaMemGetInfo(free_bytes, total_bytes);
}

int gpu_allocate(size_t size, void **address) {
  return (int)cudaMalloc(address, size);
}

int gpu_free(void *address) {
  return (int)cudaFree(address);
}

int gpu_copy(void *to, const void *from, size_t size) {
  return (int)cudaMemcpy(to, from, size, cudaMemcpyDefault);
}

int gpu_zero(void *address, size_t size) {
  return (int)cudaMemsetAsync(address, 0, size, NULL);
}
