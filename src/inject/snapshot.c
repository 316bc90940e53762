/* Memory is reached by any aligned word that holds an address in it, from the parameters and the
 * variables on. It goes to the files through one small buffer, whatever its size. */
#include "inject/recorder.h"

#include <stdarg.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { STAGING_SIZE = 4 << 20, WORD = sizeof(uint64_t) };

__attribute__((format(printf, 2, 3))) static bool fail(snapshot *shot, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(shot->problem, sizeof shot->problem, format, arguments);
  va_end(arguments);
  return false;
}

bool snapshot_open(snapshot *shot, uint64_t most_size) {
  *shot = (snapshot){.known = allocations_list(), .most_size = most_size};
  for (ptrdiff_t i = 0; i < arrlen(shot->known); i++)
    arrput(shot->is_reached, false);
  CUresult result = api.cuMemHostAlloc(&shot->staging, STAGING_SIZE, 0);
  return result == CUDA_SUCCESS ||
         fail(shot, "no memory to copy through: %s", driver_error_name(result));
}

void snapshot_close(snapshot *shot) {
  if (shot->staging)
    (void)api.cuMemFreeHost(shot->staging);
  arrfree(shot->regions);
  arrfree(shot->known);
  arrfree(shot->is_reached);
  shot->staging = NULL;
}

static void add_region(snapshot *shot, allocation memory, const char *symbol) {
  region reached = {.memory = memory, .symbol = symbol};
  arrput(shot->regions, reached);
  shot->size += memory.size;
}

void snapshot_add_variable(snapshot *shot, const char *symbol, uint64_t address, uint64_t size) {
  add_region(shot, (allocation){.address = address, .size = size}, symbol);
}

/* Returns whether the address is in a known allocation, or just past its end. */
static bool follow(snapshot *shot, uint64_t address) {
  size_t low = 0, high = arrlenu(shot->known);
  if (high == 0)
    return false;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (shot->known[middle].address <= address)
      low = middle;
    else
      high = middle;
  }
  if (address - shot->known[low].address > shot->known[low].size)
    return false;
  if (!shot->is_reached[low]) {
    shot->is_reached[low] = true;
    add_region(shot, shot->known[low], NULL);
  }
  return true;
}

/* Few words of data lie among the allocations' addresses, so that is tested first. */
static void follow_words(snapshot *shot, const uint64_t *words, size_t count) {
  if (arrlen(shot->known) == 0)
    return;
  uint64_t lowest = shot->known[0].address;
  uint64_t span = arrlast(shot->known).address + arrlast(shot->known).size - lowest;
  for (size_t i = 0; i < count; i++)
    if (words[i] - lowest <= span)
      (void)follow(shot, words[i]);
}

static bool overlaps_a_region(const snapshot *shot, uint64_t address, uint64_t size) {
  for (ptrdiff_t i = 0; i < arrlen(shot->regions); i++) {
    const allocation *memory = &shot->regions[i].memory;
    if (memory->address < address + size && address < memory->address + memory->size)
      return true;
  }
  return false;
}

/* A packed struct may hold a pointer anywhere. The driver is asked about one that no call has made,
 * such as another module's variable or another process's memory. */
void snapshot_follow_parameters(snapshot *shot, bytes parameters) {
  for (size_t offset = 0; offset + WORD <= parameters.size; offset += WORD / 2) {
    uint64_t word = bytes_number(parameters, offset, WORD);
    CUdeviceptr start = 0;
    size_t size = 0;
    if (!follow(shot, word) && word > UINT32_MAX &&
        api.cuMemGetAddressRange_v2(&start, &size, word) == CUDA_SUCCESS &&
        !overlaps_a_region(shot, start, size))
      add_region(shot, (allocation){.address = start, .size = size}, NULL);
  }
}

/* Hashes memory and, with a file, writes it. With `follows`, it adds the regions that it reaches.
 */
static bool read_out(snapshot *shot, allocation memory, FILE *file, bool follows, uint64_t *hash) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_64bits_reset(&state);
  for (uint64_t done = 0; done < memory.size; done += STAGING_SIZE) {
    size_t size = memory.size - done < STAGING_SIZE ? memory.size - done : STAGING_SIZE;
    CUresult result = api.cuMemcpy((uintptr_t)shot->staging, memory.address + done, size);
    if (result != CUDA_SUCCESS)
      return fail(shot, "its memory couldn't be read: %s", driver_error_name(result));
    XXH3_64bits_update(&state, shot->staging, size);
    if (follows)
      follow_words(shot, shot->staging, size / WORD);
    if (file && fwrite(shot->staging, 1, size, file) != size)
      return fail(shot, "its memory couldn't be written: %m");
  }
  *hash = XXH3_64bits_digest(&state);
  return true;
}

static bool write_before(snapshot *shot, FILE *file) {
  for (ptrdiff_t i = 0; i < arrlen(shot->regions); i++) { /* more are added on the way */
    allocation memory = shot->regions[i].memory;
    uint64_t hash = 0;
    if (memory.kind == MEMORY_MANAGED)
      return fail(shot, "it reaches managed memory, which can't be replayed");
    if (shot->size > shot->most_size)
      return fail(shot,
                  "it reaches %lu MiB or more, which is past the limit of %lu MiB (--most-memory)",
                  shot->size >> 20, shot->most_size >> 20);
    if (!read_out(shot, memory, file, true, &hash))
      return false;
    shot->regions[i].hash_before = hash;
  }
  return true;
}

static bool write_after(snapshot *shot, FILE *file) {
  for (ptrdiff_t i = 0; i < arrlen(shot->regions); i++) {
    region *each = &shot->regions[i];
    if (!read_out(shot, each->memory, NULL, false, &each->hash_after))
      return false;
    bool has_changed = each->hash_after != each->hash_before;
    if (has_changed && !read_out(shot, each->memory, file, false, &each->hash_after))
      return false;
    each->has_changed = has_changed;
  }
  return true;
}

static bool save(snapshot *shot, const char *path, bool (*write)(snapshot *, FILE *)) {
  CUresult result = api.cuCtxSynchronize();
  if (result != CUDA_SUCCESS)
    return fail(shot, "a kernel failed in the program: %s", driver_error_name(result));
  FILE *file = fopen(path, "wbe");
  if (!file)
    return fail(shot, "its memory couldn't be written: %m");
  bool is_whole = write(shot, file);
  if (!close_written(file) && is_whole)
    return fail(shot, "its memory couldn't be written: %m");
  return is_whole;
}

bool snapshot_save_before(snapshot *shot, const char *path) {
  return save(shot, path, write_before);
}

bool snapshot_save_after(snapshot *shot, const char *path) {
  return save(shot, path, write_after);
}
