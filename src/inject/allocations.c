/* They are followed call by call, as the driver tells of a mapping only the piece at an address. */
#include "inject/recorder.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  uint64_t key;
  allocation value;
} * live;

static void add(const CUpti_CallbackData *call, uint64_t address, uint64_t size, memory_kind kind) {
  allocation made = {address, size, kind, call->context};
  if (size > 0)
    hmput(live, address, made);
}

static void remove_within(uint64_t address, uint64_t size) {
  for (ptrdiff_t i = hmlen(live) - 1; i >= 0; i--) {
    uint64_t start = live[i].key;
    if (start - address < size)
      (void)hmdel(live, start);
  }
}

static void follow(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  switch (id) {
  case CALL(cuMemAllocPitch_v2): {
    const cuMemAllocPitch_v2_params *given = call->functionParams;
    add(call, *given->dptr, *given->pPitch * given->Height, MEMORY_DEVICE);
    break;
  }
  case CALL(cuMemHostAlloc):
  case CALL(cuMemAllocHost_v2): {
    const cuMemAllocHost_v2_params *given = call->functionParams;
    add(call, (uintptr_t)*given->pp, given->bytesize, MEMORY_HOST);
    break;
  }
  case CALL(cuMemHostRegister_v2): {
    const cuMemHostRegister_v2_params *given = call->functionParams;
    add(call, (uintptr_t)given->p, given->bytesize, MEMORY_HOST);
    break;
  }
  case CALL(cuMemMap):
    add(call, PARAMETERS(cuMemMap, call)->ptr, PARAMETERS(cuMemMap, call)->size, MEMORY_MAPPED);
    break;
  case CALL(cuMemUnmap):
    remove_within(PARAMETERS(cuMemUnmap, call)->ptr, PARAMETERS(cuMemUnmap, call)->size);
    break;
  case CALL(cuMemFree_v2):
  case CALL(cuMemFreeAsync):
  case CALL(cuMemFreeAsync_ptsz):
  case CALL(cuMemFreeHost):
  case CALL(cuMemHostUnregister): {
    uint64_t address = 0; /* each takes it first */
    memcpy(&address, call->functionParams, sizeof address);
    (void)hmdel(live, address);
    break;
  }
  default: { /* the others begin as cuMemAlloc does */
    const cuMemAlloc_v2_params *given = call->functionParams;
    bool is_managed = id == CALL(cuMemAllocManaged);
    add(call, *given->dptr, given->bytesize, is_managed ? MEMORY_MANAGED : MEMORY_DEVICE);
  }
  }
}

void allocations_on_call(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  pthread_mutex_lock(&lock);
  follow(id, call);
  pthread_mutex_unlock(&lock);
}

void allocations_forget(CUcontext context) {
  pthread_mutex_lock(&lock);
  for (ptrdiff_t i = hmlen(live) - 1; i >= 0; i--) {
    allocation each = live[i].value;
    if (each.context == context && each.kind != MEMORY_MAPPED)
      (void)hmdel(live, each.address);
  }
  pthread_mutex_unlock(&lock);
}

static int by_address(const void *a, const void *b) {
  uint64_t first = ((const allocation *)a)->address, second = ((const allocation *)b)->address;
  return (first > second) - (first < second);
}

/* One tensor may lie across several mappings. */
static bool continues(const allocation *earlier, const allocation *later) {
  return earlier->kind == MEMORY_MAPPED && later->kind == MEMORY_MAPPED &&
         earlier->address + earlier->size == later->address;
}

allocation *allocations_list(void) {
  allocation *sorted = NULL, *joined = NULL;
  pthread_mutex_lock(&lock);
  for (ptrdiff_t i = 0; i < hmlen(live); i++)
    arrput(sorted, live[i].value);
  pthread_mutex_unlock(&lock);
  if (!sorted)
    return NULL;
  qsort(sorted, arrlenu(sorted), sizeof *sorted, by_address);
  for (ptrdiff_t i = 0; i < arrlen(sorted); i++)
    if (joined && continues(&arrlast(joined), &sorted[i]))
      arrlast(joined).size += sorted[i].size;
    else
      arrput(joined, sorted[i]);
  arrfree(sorted);
  return joined;
}
