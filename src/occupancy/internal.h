/* Arithmetic and steps that the engine's files share. */
#ifndef OCC_INTERNAL_H
#define OCC_INTERNAL_H

#include "occupancy/occupancy.h"

/* Products stop here, far above any limit and low enough to be rounded up without overflow. */
#define OCC_HUGE ((int64_t)1 << 61)

static inline int64_t min64(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
  return a > b ? a : b;
}

static inline int64_t times(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? OCC_HUGE : min64(product, OCC_HUGE);
}

static inline int64_t divide_up(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit;
}

static inline int64_t round_up(int64_t value, int64_t unit) {
  return divide_up(value, unit) * unit;
}

/* The smallest shared-memory size of the device that holds `bytes`, or its largest. */
int64_t occ_round_carveout(const occ_device *device, int64_t bytes);

/* Sets what the chip does with a launch whose limits and blocks_per_sm are known. */
void occ_place_on_chip(const occ_device *device, const occ_launch *launch, occ_result *result);

#endif
