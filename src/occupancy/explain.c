/* Results in words. */
#include "occupancy/internal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define COUNT "%" PRId64
#define DIMS COUNT "x" COUNT "x" COUNT
#define SIDES(dims) (dims).x, (dims).y, (dims).z

const char *occ_resource_name(occ_resource resource) {
  static const char *const names[] = {"warps", "blocks", "registers", "smem", "barriers"};
  return names[resource];
}

void occ_name_limiters(const occ_result *result, char *text) {
  char *end = text;
  for (unsigned r = 0; r < OCC_RESOURCES; r++) {
    if (!(result->limited_by >> r & 1))
      continue;
    if (end != text)
      *end++ = '+';
    for (const char *name = occ_resource_name(r); *name; name++)
      *end++ = *name;
  }
  *end = '\0';
}

__attribute__((format(printf, 2, 3))) static void add(char *text, const char *format, ...) {
  size_t used = strlen(text);
  va_list values;
  va_start(values, format);
  (void)vsnprintf(text + used, OCC_REASON_SIZE - used, format, values);
  va_end(values);
}

static void add_largest_block(const occ_device *device, const occ_launch *launch, char *text) {
  int64_t largest = occ_largest_block(device, launch);
  if (largest > 0)
    add(text, "; the largest block that fits has " COUNT " threads", largest);
}

static void explain_cluster(const occ_device *device, int64_t size, char *text) {
  if (device->max_cluster_size == 1)
    add(text, "the device has no clusters, which need compute capability 9.0");
  else if (size > device->max_cluster_size)
    add(text, "a cluster of " COUNT " blocks is past the device's max_cluster_size of " COUNT, size,
        device->max_cluster_size);
  else
    add(text, "a cluster of " COUNT " blocks is larger than any of the device's sm_groups", size);
}

static void explain_shape(const occ_device *device, const occ_launch *launch,
                          const occ_result *result, char *text) {
  switch (result->shape) {
  case OCC_TOO_MANY_THREADS:
  case OCC_PAST_LAUNCH_BOUND: {
    bool bound = result->shape == OCC_PAST_LAUNCH_BOUND;
    add(text, "a block of " COUNT " threads is past the %s of " COUNT, result->threads,
        bound ? "kernel's launch bound" : "device's limit",
        bound ? launch->max_threads : device->max_threads_per_block);
    add_largest_block(device, launch, text);
    break;
  }
  case OCC_BLOCK_TOO_LONG:
    add(text, "a block of " DIMS " has a side past the device's limit of " DIMS,
        SIDES(launch->block), SIDES(device->max_block));
    break;
  case OCC_GRID_TOO_LONG:
    add(text, "a grid of " DIMS " has a side past the device's limit of " DIMS, SIDES(launch->grid),
        SIDES(device->max_grid));
    break;
  case OCC_CLUSTER_TOO_LARGE:
    explain_cluster(device, result->cluster_size, text);
    break;
  default:
    add(text, "a grid of " DIMS " is not a multiple of its cluster of " DIMS, SIDES(launch->grid),
        SIDES(launch->cluster));
  }
}

static void explain_registers(const occ_device *device, const occ_launch *launch,
                              const occ_result *result, char *text) {
  if (launch->registers > device->max_registers_per_thread)
    add(text, COUNT " registers per thread are past the device's limit of " COUNT,
        launch->registers, device->max_registers_per_thread);
  else
    add(text, COUNT " threads of " COUNT " registers don't fit the register file", result->threads,
        launch->registers);
  int64_t most = occ_most_registers(device, launch, 1);
  if (most != OCC_UNKNOWN)
    add(text, "; this block fits with at most " COUNT " registers", most);
  add_largest_block(device, launch, text);
}

static void explain_smem(const occ_device *device, const occ_launch *launch, char *text) {
  if (launch->static_smem > device->max_smem_per_block) {
    add(text, COUNT " bytes of static shared memory are past the limit of " COUNT,
        launch->static_smem, device->max_smem_per_block);
    if (device->max_smem_per_block_optin > device->max_smem_per_block)
      add(text, "; only dynamic shared memory can reach " COUNT, device->max_smem_per_block_optin);
    return;
  }
  add(text, COUNT " bytes of shared memory are past the device's limit of " COUNT " per block",
      launch->static_smem + launch->dynamic_smem, device->max_smem_per_block_optin);
  int64_t most = occ_most_dynamic_smem(device, launch, 1);
  if (most != OCC_UNKNOWN)
    add(text, "; at most " COUNT " bytes of dynamic_smem fit", most);
}

void occ_explain(const occ_device *device, const occ_launch *launch, const occ_result *result,
                 char *text) {
  text[0] = '\0';
  if (result->shape != OCC_SHAPE_FITS)
    explain_shape(device, launch, result, text);
  else if (result->limits[OCC_REGISTERS] == 0)
    explain_registers(device, launch, result, text);
  else if (result->limits[OCC_SMEM] == 0)
    explain_smem(device, launch, text);
  else if (result->limits[OCC_BARRIERS] == 0)
    add(text, COUNT " barriers are more than the SM's " COUNT, launch->barriers,
        device->barriers_per_sm);
  else if (result->limits[OCC_WARPS] == 0)
    add(text, "a block of " COUNT " threads is more than the SM's " COUNT, result->threads,
        device->max_threads_per_sm);
}
