/* Memory at addresses of our choice, and filled from files: what a capture is replayed in. */
#include "gpu/gpu.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { STAGING_SIZE = 4 << 20, DRIVER_API_VERSION = 12000 };

/* The runtime has no calls for these, and the driver's errors have the runtime's numbers. */
static struct {
  __typeof__(cuMemAddressReserve) *reserve;
  __typeof__(cuMemCreate) *create;
  __typeof__(cuMemMap) *map;
  __typeof__(cuMemSetAccess) *set_access;
} driver;

static int find(const char *name, void *function) {
  return (int)cudaGetDriverEntryPointByVersion(name, function, DRIVER_API_VERSION,
                                               cudaEnableDefault, NULL);
}

static int open_driver(void) {
  int error = find("cuMemAddressReserve", &driver.reserve);
  if (!error)
    error = find("cuMemCreate", &driver.create);
  if (!error)
    error = find("cuMemMap", &driver.map);
  return error ? error : find("cuMemSetAccess", &driver.set_access);
}

static void *as_pointer(uint64_t address) {
  return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

bool gpu_hold_addresses(uint64_t address, size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  return mmap(as_pointer(address), size, PROT_NONE, flags, -1, 0) == as_pointer(address);
}

/* The driver takes the address as a wish, and gives another with no error. */
int gpu_reserve_addresses(uint64_t address, size_t size, bool is_held, bool *has_them) {
  int error = open_driver();
  if (error)
    return error;
  if (is_held)
    munmap(as_pointer(address), size);
  CUdeviceptr reserved = 0;
  error = (int)driver.reserve(&reserved, size, 0, address, 0);
  *has_them = reserved == address;
  return error;
}

int gpu_place(int index, uint64_t address, size_t size, void **placed) {
  CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = index};
  CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
  CUmemAccessDesc access = {location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle pages = 0;
  int error = (int)driver.create(&pages, size, &properties, 0);
  if (!error)
    error = (int)driver.map(address, size, 0, pages, 0);
  *placed = as_pointer(address);
  return error ? error : (int)driver.set_access(address, size, &access, 1);
}

int gpu_load_file(char *to, size_t size, const char *path, int64_t offset, uint64_t *hash) {
  static void *staging;
  int error = staging ? 0 : (int)cudaHostAlloc(&staging, STAGING_SIZE, cudaHostAllocPortable);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (size_t done = 0; !error && done < size;) {
    size_t wanted = size - done < STAGING_SIZE ? size - done : STAGING_SIZE;
    ssize_t got = pread(file, staging, wanted, offset + (int64_t)done);
    if (got <= 0)
      break;
    XXH3_64bits_update(&state, staging, (size_t)got);
    error = gpu_copy(to + done, staging, (size_t)got);
    done += (size_t)got;
  }
  if (file >= 0)
    close(file);
  *hash = XXH3_64bits_digest(&state);
  return error;
}
